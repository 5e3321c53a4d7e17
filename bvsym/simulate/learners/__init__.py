"""Simulation of arbitrary learners, on a known target or on real data."""
