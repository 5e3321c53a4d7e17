"""Batched simulation of least-squares problems."""
