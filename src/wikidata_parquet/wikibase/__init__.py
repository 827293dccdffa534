"""Entities in Wikibase's JSON to rows, and back."""
