"""The CTRL notebook's tables, figures, views and claims."""
