"""Releases in a folder."""
