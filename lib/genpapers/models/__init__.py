"""The Transformer, from one attention up to the translator."""
