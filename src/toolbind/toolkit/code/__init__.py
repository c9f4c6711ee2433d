"""Running code in a sandbox."""
