"""The dataset card of a repo."""

from wikidata_parquet.manifest import Manifest


def card(manifest: Manifest) -> str:
    sample = "\n**This is the built-in sample. Its content is made up.**\n" if manifest.source.sample else ""
    return (
        f"# Wikidata {manifest.table}, {manifest.set} set\n{sample}\n"
        f"Release {manifest.release}: {manifest.counts.rows:,} rows in {len(manifest.files):,} files, sorted by `id`.\n"
        "Wikidata is the work of its contributors, who dedicate it to the public domain (CC0).\n"
    )
