"""Running nodes: one at a time, as a graph, and into artifacts."""
