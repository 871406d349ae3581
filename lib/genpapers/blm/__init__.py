"""Blank Language Models (Shen, Quach, Barzilay and Jaakkola, 2020)."""
