"""Names, their syntactic usage, and the symbol table."""
