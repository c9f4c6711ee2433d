"""Tools that ask a service on the web."""
