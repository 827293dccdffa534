"""Chooses the kind of source that the setting `source` names. A new kind joins `SingleSource` and `find_source`."""

import re
from pathlib import Path

from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.combined import Combined, SingleSource
from wikidata_parquet.sources.local_dump import LocalDump, Sample
from wikidata_parquet.sources.mirror import ParquetMirror
from wikidata_parquet.sources.source import find_path

AnySource = SingleSource | Combined


def find_source(settings: Settings, launched_in: Path, begun_with: str = "") -> SingleSource:
    """Looks at the source as it is now. `begun_with` is its name in a build that is under way, if there is one."""
    if settings.source == "sample":
        return Sample.make()
    if path := local_path(settings.source, launched_in):
        return ParquetMirror.in_folder(path) if path.is_dir() else LocalDump.at(path)
    if settings.source.startswith("hf://"):
        return ParquetMirror.on_hub(settings.source)
    from wikidata_parquet.sources.dump_server import find_dump

    return find_dump(settings.source, settings.dumps_url, settings.contact, begun_with)


def local_path(source: str, launched_in: Path) -> Path | None:
    """Returns the path that `source` names, if any."""
    if re.fullmatch(r"sample|latest|changes|\d{8}|(https?|hf)://.*", source):
        return None
    return find_path(source, launched_in)
