"""The systems that BLM is compared with."""
