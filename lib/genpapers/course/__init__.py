"""Assignments, their checks, and grades for a class."""
