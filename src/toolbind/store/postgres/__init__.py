"""Connections to PostgreSQL, for its saver and its store. Only these modules need psycopg."""
