"""Limits on input size, as documented in docs/files.md."""

MAX_CHARACTERS = 4_000_000  # the text of a document with all that it includes
MAX_TOKENS_PER_EXPANSION = 200_000  # tokens from one use of a macro
MAX_EXPANDED_TOKENS = 4_000_000
MAX_INCLUDES = 2_000
MAX_INCLUDE_DEPTH = 30
MAX_NESTING_DEPTH = 50
