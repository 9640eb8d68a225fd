"""Replacing or altering a relation while others use it."""
