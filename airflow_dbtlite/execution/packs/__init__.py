"""Running many nodes in one task, so that another attempt goes on where this one stops."""
