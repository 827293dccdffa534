"""Reads a release's rows by key, from as few parts and row groups as can hold them."""
