"""What `docs generate` makes: catalog.json, and the page."""
