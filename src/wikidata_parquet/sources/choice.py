"""Chooses the kind of source that the setting `source` names. A new kind joins `SingleSource` and `find_source`."""

from collections.abc import Sequence
from pathlib import Path

from wikidata_parquet.settings import NAMED_SOURCE, Settings
from wikidata_parquet.sources.combined import Combined, SingleSource
from wikidata_parquet.sources.dump_list import DumpList
from wikidata_parquet.sources.listed_file import is_url
from wikidata_parquet.sources.local_dump import LocalDump, Sample
from wikidata_parquet.sources.mirror import ParquetMirror
from wikidata_parquet.sources.paths import local_files
from wikidata_parquet.sources.remote_dump import RemoteDump

AnySource = SingleSource | Combined


def find_source(settings: Settings, launched_in: Path, begun_with: Sequence[str] = ()) -> SingleSource:
    """Looks at the source as it is now. `begun_with` are its files' names in a build that is under way."""
    places = places_of(settings.sources, launched_in)
    match places:
        case ["sample"]:
            return Sample.make()
        case [Path() as folder] if folder.is_dir():
            return ParquetMirror.in_folder(folder)
        case [str(repo)] if repo.startswith("hf://"):
            return ParquetMirror.on_hub(repo)
    dumps = [_find_dump(place, settings, begun_with) for place in places]
    return DumpList.of(dumps) if len(dumps) > 1 else dumps[0]


def _find_dump(place: str | Path, settings: Settings, begun_with: Sequence[str]) -> LocalDump | RemoteDump:
    if isinstance(place, Path):
        return LocalDump.at(place)
    from wikidata_parquet.sources.dump_server import find_dump

    return find_dump(place, settings.dumps_url, settings.contact, begun_with)


def places_of(sources: Sequence[str], launched_in: Path) -> list[str | Path]:
    """Returns the full path of each local file, and then all that is no path, as text."""
    others = [text for text in dict.fromkeys(sources) if is_url(text) or NAMED_SOURCE.fullmatch(text)]
    return [*local_files((text for text in sources if text not in others), launched_in), *others]
