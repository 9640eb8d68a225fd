"""The operators and the sensor."""
