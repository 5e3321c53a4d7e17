"""Decides which moments of a least-squares fit are finite."""
