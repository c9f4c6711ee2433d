"""Letting the model write code that calls its tools."""
