"""Tail bounds and equivalences of events, derived from the primitive rules."""
