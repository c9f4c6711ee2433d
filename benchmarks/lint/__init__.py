"""How far lint can be believed."""
