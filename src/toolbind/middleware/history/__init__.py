"""Keeping a long conversation within the model's context."""
