"""The normal form: polynomials in canonical atoms, with no side conditions."""
