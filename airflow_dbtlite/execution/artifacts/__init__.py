"""The files that a run writes: dbt's JSON artifacts, compiled SQL and the report."""
