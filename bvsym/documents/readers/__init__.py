"""Readers for each file format, and for the files that a document depends on."""
