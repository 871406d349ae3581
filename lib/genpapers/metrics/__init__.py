"""Scores, timings and their intervals."""
