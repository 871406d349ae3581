"""Decoding strategies: searches, samplers and output layers, and how to choose among them."""
