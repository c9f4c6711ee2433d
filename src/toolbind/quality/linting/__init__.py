"""Checks of tool definitions that need no model."""
