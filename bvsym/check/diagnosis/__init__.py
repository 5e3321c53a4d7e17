"""Explains false steps: whether a mistake is likely, which row is wrong, and how to repair it."""
