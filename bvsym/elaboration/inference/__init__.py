"""Inference of the shapes, sizes and randomness of undeclared symbols."""
