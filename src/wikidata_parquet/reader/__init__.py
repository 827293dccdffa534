"""A published release, for those who query it."""
