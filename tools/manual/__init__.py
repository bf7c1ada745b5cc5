"""Writes the manual's reference pages and its tables of results: `python -m tools.manual`."""
