"""Reads the lists and tables that users bring."""
