"""Cheap evaluation of many claims on a few generic instances, to guide the proof search and the diagnosis."""
