"""Toolsets whose failures may be studied."""
