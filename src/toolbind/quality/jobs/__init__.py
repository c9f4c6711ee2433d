"""Whole jobs: several steps and turns, with tools that really run."""
