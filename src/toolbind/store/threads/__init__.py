"""Checkpointers: threads in memory or in a SQLite file."""
