"""Checkpointers: threads in memory, in a SQLite file or in PostgreSQL."""
