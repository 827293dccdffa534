"""Matches the rows of a user's table to entities, by their names and hints."""
