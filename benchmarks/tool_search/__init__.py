"""How well tool search ranks."""
