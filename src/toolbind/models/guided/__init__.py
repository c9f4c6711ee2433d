"""Guided calling: a small model works one checked step at a time. docs/local-model.md lists the rules."""
