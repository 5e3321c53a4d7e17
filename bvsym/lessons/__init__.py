"""The bundled lessons, and the lecture that checks them against exact and simulated values."""
