"""Models behind HTTP: the providers, the wire formats that they speak, and the HTTP layer."""
