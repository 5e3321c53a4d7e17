"""Writes a walkthrough as a page, Markdown, a LaTeX handout or a notebook."""
