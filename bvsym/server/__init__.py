"""The language server, which presents the results of `Checker` in an editor."""
