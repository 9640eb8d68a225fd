"""Running each kind of node."""
