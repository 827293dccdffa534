"""Describes manifest.json, which lists a repo's files and says how they were made."""

import re
from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from wikidata_parquet.errors import LaterVersionError
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.datasets import Dataset, Selection
from wikidata_parquet.format.days import add_days
from wikidata_parquet.format.declaration import FORMAT_VERSION
from wikidata_parquet.format.kinds import KINDS, LEXEME, Kind
from wikidata_parquet.format.tables import CLAIMS, TRIPLES, tables_of

MANIFEST = "manifest.json"
CARD = "README.md"
# Fields of the API's answers that a dump lacks, and that say nothing about the entity.
ALWAYS_IGNORED = ("sitelinks.*.url", "redirects")


class Part(FileDigest, frozen=True, omit_defaults=True):
    rows: int
    min_id: str
    max_id: str
    # In a table that is not in id order: the first and last row's values in the columns that order it before `id`.
    first: tuple[str | None, ...] = ()
    last: tuple[str | None, ...] = ()

    @property
    def key(self) -> str:
        return self.path.partition("/")[0]


class SourceFile(Struct, frozen=True, kw_only=True):
    name: str
    bytes: int
    fingerprint: str


class SourceInfo(Struct, frozen=True, omit_defaults=True):
    """Identifies the source. It has no path, because manifests are published."""

    name: str
    bytes: int
    fingerprint: str
    date: str | None
    sample: bool
    earliest_date: str | None = None  # of any of its files or their folders, if that is earlier than `date`
    files: tuple[SourceFile, ...] = ()  # if there are several
    # The rest tells a later update where to go on.
    dump_date: str | None = None  # in an update: of the dump that it descends from
    possible_start: str | None = None  # the day on which a dump may have begun, if only its entities tell
    redirects_date: str | None = None  # of the SQL tables, until daily changes have been put in
    base_lacked_lexemes: bool = False  # so any that were put in have neither been updated nor got their redirects


class DataSettings(Struct, frozen=True):
    """The settings that shaped the data."""

    name: str
    selection: Selection
    limit_chunks: int | None
    bad_entities: str
    ignore_fields: tuple[str, ...]
    excerpt: bool = False  # the setting was given, or the source is an array that lacks its end
    subset: tuple[str, ...] = ()  # the conditions by which `copy` chose the entities


class Counts(Struct, frozen=True):
    """The rows of this table, and of the whole release: lines = published + quarantined + left_out entities."""

    rows: int
    lines: int
    published: int
    quarantined: int
    left_out: int
    bare_labels: int = 0  # labels in the Parquet mirror's claims that were left out, having lost their language
    missing: int = 0  # lines that only say that an id has no entity; they are part of `left_out`
    unparsed: int = 0  # values of main snaks, qualifiers and references that are kept as JSON text
    superseded: int = 0  # lines whose id has a later or an equal duplicate; they are part of `left_out`
    lexemes: int = 0  # they are part of `published`

    def published_of(self, kind: Kind) -> int:
        return self.lexemes if kind is LEXEME else self.published - self.lexemes


class Update(Struct, frozen=True, kw_only=True):
    """The release that this one was made from, and the daily changes that were put in, if any.

    If a file was put in, there is no first day, and the last day and revision are those of the base.
    """

    base_release: str
    base_build: str
    first_day: str | None = None
    last_day: str | None = None
    last_revision: int | None = None


class ManifestHeader(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What all manifests of one build share."""

    format_version: int
    release: str
    build: str  # tells two builds of one name apart
    source: SourceInfo
    settings: DataSettings
    update: Update | None = None

    @property
    def is_daily_update(self) -> bool:
        return bool(self.update and self.update.first_day)

    @property
    def last_day(self) -> str | None:
        """The last day of changes that was put into it, or into any of its bases."""
        return self.update.last_day if self.update else None

    @property
    def complete_until(self) -> str | None:
        """The last day whose changes it has for certain. A dump may lack any from the day before it began."""
        begun = self.source.earliest_date or self.source.date
        return self.last_day or (begun and add_days(begun, -2))

    @property
    def dump_date(self) -> str | None:
        """The date of the dump that it was built from, or descends from. Updates of version 0.3.0 do not say."""
        return self.source.dump_date if self.update else self.source.date


class Manifest(ManifestHeader, frozen=True, kw_only=True):
    set: str
    table: str
    counts: Counts
    files: list[Part]
    # In `redirects`: the direct target of each id that starts a chain, so that an update can follow the chain again.
    first_hops: dict[str, str] = {}
    # In a subset's tables of statements: the P279 statements above its classes, each as its id, its value and `truthy`.
    outside_classes: list[tuple[str, str, bool]] = []

    @classmethod
    def of(cls, header: ManifestHeader, dataset: Dataset, counts: Counts, parts: list[Part]) -> "Manifest":
        """`counts` are those of the whole release. The rows of the parts are filled in."""
        counts = replace(counts, rows=sum(part.rows for part in parts))
        return cls(**asdict(header), set=dataset.set, table=dataset.table, counts=counts, files=parts)

    @property
    def dataset(self) -> Dataset:
        return Dataset(self.set, self.table)

    def with_classes(self, classes: list[tuple[str, str, bool]]) -> "Manifest":
        return replace(self, outside_classes=classes) if self.table in (CLAIMS.name, TRIPLES.name) else self

    def contradiction(self) -> str:
        """Says how the manifest contradicts itself. Returns an empty string if it does not."""
        counts = self.counts
        if (rows := sum(part.rows for part in self.files)) != counts.rows:
            return f"its files have {rows:,} rows, and its counts say {counts.rows:,}"
        if counts.lines != counts.published + counts.quarantined + counts.left_out:
            return "the entities that it counts do not add up to the lines of the source"
        listed = {(part.key, *map(int, re.findall(r"\d+", part.path.rpartition("/")[2]))) for part in self.files}
        for key, count in Counter(part.key for part in self.files).items():
            if not listed.issuperset((key, index, count) for index in range(count)):
                return f"the files that it lists in {key} are not numbered from the first to the last"
        return ""


def disagreement(manifests: Sequence[Manifest]) -> str:
    """Says how some manifests of one release contradict each other. Returns an empty string if they do not."""
    first, rows = manifests[0], {manifest.dataset: manifest.counts.rows for manifest in manifests}
    for other in manifests:
        if _shared_facts(other) != _shared_facts(first):
            return f"the manifests of {first.dataset} and {other.dataset} give different sources, selections or counts"
    for kind in KINDS:
        listings = [one for one in first.settings.selection.datasets if one.declaration is tables_of(kind)[0]]
        if listings and rows.keys() >= set(listings):
            listed, published = sum(rows[one] for one in listings), first.counts.published_of(kind)
            if listed != published:
                return f"it has {listed:,} {listings[0].table}, and its manifests say that {published:,} were published"
    return ""


def _shared_facts(manifest: Manifest) -> object:
    return manifest.source, manifest.settings.selection, manifest.counts.lines, manifest.counts.published


class _Versioned(Struct):
    format_version: int


def parse_manifest(content: bytes, where: str) -> Manifest:
    """The version is read first, because a later format may have another shape."""
    if msgspec.json.decode(content, type=_Versioned).format_version > FORMAT_VERSION:
        raise LaterVersionError(where)
    return msgspec.json.decode(content, type=Manifest)
