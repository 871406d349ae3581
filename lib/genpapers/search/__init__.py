"""Searches over any left-to-right model."""
