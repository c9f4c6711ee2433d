"""The loop, its state and its records. Nothing here does I/O."""
