"""Plug-ins for pytest and Jupyter."""
