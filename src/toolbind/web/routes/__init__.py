"""One module for each group of routes. `web/app.py` holds the table of their paths."""
