"""Parsing of English sentences into statements about symbols."""
