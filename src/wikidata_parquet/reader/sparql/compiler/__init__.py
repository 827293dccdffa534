"""Compiles the algebra to one DuckDB query."""
