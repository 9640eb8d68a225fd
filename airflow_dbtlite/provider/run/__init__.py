"""What the tasks of one DAG run share: parameters, selection, results and artifacts."""
