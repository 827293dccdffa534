"""Wikimedia's daily changes and the deletion log, which are the source of an update."""
