"""The decoding experiments, each with its jobs, rows, metrics and claims."""
