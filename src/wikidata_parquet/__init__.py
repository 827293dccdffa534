"""Wikidata dumps as lossless, sorted, language-partitioned Parquet tables."""
