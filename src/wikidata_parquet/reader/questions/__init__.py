"""The questions that a release answers: `find`, `subset`, `table` and `sql`."""
