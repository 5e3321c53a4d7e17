"""Generators of instances that probably satisfy the hypotheses.

They are untrusted: the verifier checks each result.
"""
