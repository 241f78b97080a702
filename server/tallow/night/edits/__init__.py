"""Edits to the memory and skill files: proposing, judging, staging and adopting them."""
