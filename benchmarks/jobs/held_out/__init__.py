"""Toolsets that are only scored. Whoever changes how a model is guided does not read them."""
