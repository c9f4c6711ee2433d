"""Joining the loop to its steps, on threads or as tasks."""
