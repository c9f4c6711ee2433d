"""What happens when a model or a tool fails: retries, other models, and the words for an error."""
