"""Reading a seed's CSV file, and inferring its column types."""
