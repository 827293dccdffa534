"""Ranks the occurrences of each id, and chooses the rows that are published."""
