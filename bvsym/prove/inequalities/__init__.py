"""Inequality search: the goal is written as a sum of products of polynomials with known signs."""
