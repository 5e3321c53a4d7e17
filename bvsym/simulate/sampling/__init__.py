"""Quasi-random points and input samplers."""
