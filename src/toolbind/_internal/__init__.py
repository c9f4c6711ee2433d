"""Small modules that serve every layer."""
