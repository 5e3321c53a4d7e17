"""Elaboration of syntax trees to terms and claims."""
