"""Having a model rewrite descriptions, and keeping those that prove better."""
