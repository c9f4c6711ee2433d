"""Threads and traces, in SQLite and in memory."""
