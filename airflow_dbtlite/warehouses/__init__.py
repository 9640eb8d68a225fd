"""What all warehouses share, and a folder for each one's plug-in."""
