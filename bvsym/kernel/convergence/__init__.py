"""The existence of moments, integrals and limits."""
