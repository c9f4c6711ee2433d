"""Whole jobs for a small model. The tools, their data and the jobs are made up and model-written."""
