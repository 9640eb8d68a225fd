"""Snowflake's SQL text."""

from airflow_dbtlite.warehouses.dialect import Dialect

# A quote that is left open runs to the end of the text, for Snowflake to refuse.
DIALECT = Dialect(
    [
        r"'(?:[^'\\]+|\\.|'')*+'?",
        r'"(?:[^"]+|"")*+"?',
        r"\$\$.*?(?:\$\$|\Z)",
        r"(?i:file|s3|gcs|azure)://[^\s;]*",
    ],
    line_comments=("--", "//"),
    escapes_with_backslash=True,
)
quote_name, quote_text = DIALECT.quote_name, DIALECT.quote_text
