"""What templates see: `ref`, `var`, `this` and the other members of dbt's context."""
