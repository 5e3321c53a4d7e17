"""Floating-point models of the assumptions, which prune statements that cannot be proved.

They only ever make the search give up, so a rounding error can lose a proof but cannot create one.
"""
