"""One training loop, with its optimiser, checkpoints and hardware."""
