"""Calls that a model wrote into its text, because the server did not parse them."""
