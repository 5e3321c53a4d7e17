"""Elaboration of documents into steps: the typed claim of each relation, and its hypotheses."""

from bvsym.elaboration.document.driver import elaborate_document, elaborate_expression

__all__ = ["elaborate_document", "elaborate_expression"]
