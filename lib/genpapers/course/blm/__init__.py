"""The assignment on BLM: canvases, the bound, and the sum over orders."""
