"""Traversal of a document: scopes, declarations, displays and the interpretations of each step."""
