"""The registry of datasets, and a reader for each."""
