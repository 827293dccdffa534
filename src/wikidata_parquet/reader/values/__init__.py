"""What values mean: their types, their labels, and how people type them."""
