"""Redirects, from MediaWiki's SQL tables."""
