"""The cached pieces of work behind the decoding experiments."""
