"""The Parquet mirror of Wikidata as a source."""
