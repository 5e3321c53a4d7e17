"""Evaluation of terms and verification of claims on an instance: the trusted part of the refuter."""
