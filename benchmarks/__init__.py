"""`make bench`: this project, its peers and the floor, side by side. See docs/internals/performance.md."""
