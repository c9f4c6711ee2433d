"""Running one call. Every route to a tool leads through `executor.py`."""
