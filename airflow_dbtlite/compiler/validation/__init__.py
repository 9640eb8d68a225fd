"""The checks on a project, and the warnings for likely mistakes."""
