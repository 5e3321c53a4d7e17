"""Methods that give closed forms."""
