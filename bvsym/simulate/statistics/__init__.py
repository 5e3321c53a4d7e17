"""Accumulators, confidence intervals and tail diagnostics."""
