"""Where groups wait and releases are published."""
