"""The trusted code: a normal form, inference rules and the certificate verifier. It does no search."""
