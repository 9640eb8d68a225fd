"""The `adapter` object of templates."""
