"""The query language: its terms, its algebra, and the way from text to that algebra."""
