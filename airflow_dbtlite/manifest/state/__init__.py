"""Comparing the project with the artifacts of another run. No task imports this."""
