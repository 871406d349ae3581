"""Profiles, experiments, the cache and records."""
