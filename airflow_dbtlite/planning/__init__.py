"""From a manifest to a task plan: task ids, groups and assets. Nothing here imports Airflow."""
