"""Evaluation cases, and the files that they come from."""
