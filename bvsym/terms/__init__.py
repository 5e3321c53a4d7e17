"""Typed terms and claims about them: all that the prover and the refuter share."""
