"""Our speed beside that of the tools which a user would otherwise pick. See docs/performance.md."""
