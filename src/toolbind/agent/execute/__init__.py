"""Carrying out one step: the I/O that the loop asks for."""
