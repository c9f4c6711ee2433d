"""Running cases against a model, and judging its replies."""
