"""The assignment on GLAT: glancing, its loss, and CTC."""
