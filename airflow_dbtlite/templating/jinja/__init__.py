"""The Jinja sandbox, and reading templates without running them."""
