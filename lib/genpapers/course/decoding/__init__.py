"""The assignment on decoding: sampling rules, a step of beam search, and copying."""
