"""Reproducible replications of papers on text generation."""
