"""GLAT's tables, figures, views and claims. They read records, and never a model."""
