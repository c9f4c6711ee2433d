"""Exact arithmetic: the tool, its parser and its numbers."""
