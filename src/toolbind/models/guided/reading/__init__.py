"""What a text says, as far as rules can tell. Nothing here asks a model."""
