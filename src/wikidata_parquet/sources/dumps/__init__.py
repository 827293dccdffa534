"""JSON dumps: their compression, their chunks, and the lines of a chunk."""
