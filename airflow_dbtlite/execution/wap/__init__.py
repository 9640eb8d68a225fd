"""Write-audit-publish: building a node as a candidate, testing that, and only then publishing it."""
