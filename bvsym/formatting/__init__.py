"""Text and HTML for the JSON form of results. It imports nothing from the checker."""
