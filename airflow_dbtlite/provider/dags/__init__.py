"""Making DAGs and task groups from a task plan."""
