"""Checks a release against its manifests, and against the dump that it was built from."""
