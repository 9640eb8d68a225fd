"""Making the nodes of each resource type."""
