"""Where entities come from: bytes, compressed units, lines."""
