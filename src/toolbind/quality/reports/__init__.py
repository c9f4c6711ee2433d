"""Results, their scores, and how they read in a terminal or on a page."""
