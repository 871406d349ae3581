"""The cached pieces of work behind the BLM experiments."""
