"""Chooses the kind of source that the setting `source` names. A new kind joins `AnySource` and `find_source`."""

import re
from pathlib import Path

from wikidata_parquet.errors import UserError
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources.local_dump import LocalDump, Sample
from wikidata_parquet.sources.mirror import ParquetMirror
from wikidata_parquet.sources.remote_dump import RemoteDump

AnySource = Sample | LocalDump | RemoteDump | ParquetMirror


def find_source(settings: Settings, launched_in: Path, begun_with: str = "") -> AnySource:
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
    """Returns the path that `source` names, if any. It may be relative to --directory or to the shell's folder."""
    if re.fullmatch(r"sample|latest|\d{8}|(https?|hf)://.*", source):
        return None
    path = Path(source).expanduser()
    here, there = path.absolute(), launched_in / path
    if here.exists() and there.exists() and not here.samefile(there):
        raise UserError(f"the source {source} could be {here} or {there}. Give its full path.")
    return there if there.exists() else here
