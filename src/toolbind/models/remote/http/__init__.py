"""The one HTTP layer: connections, event streams, retries and errors, for every wire format."""
