"""Finding personal data in text, and keeping it from the model or the caller."""
