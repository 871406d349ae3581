"""The decoding notebook's tables, figures, views and claims."""
