"""dbt's node selection: its syntax, its methods, and their evaluation."""
