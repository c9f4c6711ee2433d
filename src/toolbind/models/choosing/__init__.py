"""Making a model from its name, or from the config of each call."""
