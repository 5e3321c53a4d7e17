"""The TeX layer: tokens, macro definitions and macro expansion."""
