"""What the tables are, and how entities become their rows."""
