"""Copies a release, or some of it, to a destination. The copy is a release of its own."""
