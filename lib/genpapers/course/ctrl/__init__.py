"""The assignment on CTRL: codes, penalties and attribution."""
