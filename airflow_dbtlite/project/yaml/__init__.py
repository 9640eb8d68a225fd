"""Reading YAML files, with the line of each value."""
