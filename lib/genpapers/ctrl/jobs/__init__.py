"""The cached pieces of work behind the CTRL experiments."""
