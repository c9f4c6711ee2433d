"""Searching an SQL database."""
