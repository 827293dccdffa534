"""A release in DuckDB: its tables as views, and the one definition of what each value means."""
