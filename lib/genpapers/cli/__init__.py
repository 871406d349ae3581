"""The `genpapers` command."""
