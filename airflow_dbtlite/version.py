"""This package's version, and the dbt-core release whose behaviour it follows."""

__version__ = "0.1.0"
DBT_VERSION = "1.12.8"
