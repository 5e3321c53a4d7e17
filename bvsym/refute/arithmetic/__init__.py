"""Exact arithmetic on formulas and matrices, with certified enclosures. Independent of the term language."""
