"""Formulas in one input: parsing, evaluation, breakpoints, growth bounds and linear independence."""
