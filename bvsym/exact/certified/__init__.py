"""Methods that give proved bounds, by ball arithmetic."""
