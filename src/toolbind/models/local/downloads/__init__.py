"""Model files from Hugging Face, a mirror of it, or ModelScope."""
