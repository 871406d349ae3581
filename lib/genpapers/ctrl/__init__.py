"""CTRL: a language model that is steered by control codes (Keskar et al., 2019)."""
