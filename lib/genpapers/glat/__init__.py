"""The Glancing Transformer (Qian et al., ACL 2021) and its baselines."""
