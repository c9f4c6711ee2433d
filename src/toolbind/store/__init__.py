"""Threads, traces and long-term memory: in memory, in SQLite and in PostgreSQL."""
