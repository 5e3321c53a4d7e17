"""Explain proved steps as sequences of textbook moves."""
