"""The BLM notebook's tables, figures, views and claims."""
