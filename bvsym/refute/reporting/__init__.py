"""Conversion of instances and values to plain text."""
