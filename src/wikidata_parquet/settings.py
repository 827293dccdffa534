"""The settings of a build: one model gives the defaults, the validation and the table in config/README.md."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from wikidata_parquet.errors import UserError, nearest
from wikidata_parquet.format.datasets import SAFE_KEY, SETS, Selection, SetName
from wikidata_parquet.format.kinds import KINDS
from wikidata_parquet.format.manifest import ALWAYS_IGNORED, DataSettings
from wikidata_parquet.format.tables import REDIRECTS, TABLES
from wikidata_parquet.wikibase.shape import SHAPES, declared_fields

# Names become folders, repos, branches and tags: this is what all of those accept.
SAFE_NAME = re.compile(r"(?!.*(\.\.|--|\.lock$|\.git$))[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?")
_RESERVED_RELEASE = re.compile(r"latest|main|(build|before)-.*")
# A source that is no path or URL of a dump file.
NAMED_SOURCE = re.compile(r"sample|latest|changes|\d{8}|hf://.*")
_PIPE = re.compile(r"-|/dev/stdin|/(dev|proc/self)/fd/\d+")

Positive = Annotated[float, Meta(gt=0, le=1e9)]
Count = Annotated[int, Meta(ge=1)]


def _doc(text: str) -> Meta:
    return Meta(description=text)


class Settings(Struct, frozen=True, kw_only=True):
    source: Annotated[
        str | tuple[str, ...],
        _doc(
            "`sample`; a dump or saved API responses (plain, gzip or bzip2), by its path or URL, or a list or glob of "
            "them; a dump's date, or `latest`, which bring the newest lexemes along; `changes` for Wikimedia's daily "
            "changes; or the Parquet mirror, as `hf://datasets/OWNER/NAME` or a folder."
        ),
    ] = "sample"
    excerpt: Annotated[
        bool, _doc("Whether the source was cut on purpose. Its whole lines are built, and the manifest says so.")
    ] = False
    base: Annotated[
        str | None,
        _doc(
            "A release to update, by its location or its name. For `source=changes`, by default the release of the "
            "newest dump in the destination, or the furthest update of that."
        ),
    ] = None
    until: Annotated[str | None, _doc("The last day of changes to take. By default the last finished one.")] = None
    redirects: Annotated[
        str,
        _doc(
            "The folder or URL of one date's `page` and `redirect` SQL tables, or `none`. `auto` takes the newest from "
            "the server of `dumps_url` if the source is found there. A base that has redirects needs none."
        ),
    ] = "auto"
    dumps_url: Annotated[str, _doc("Where dates and `latest` are looked up: Wikimedia's server, or a mirror.")] = (
        "https://dumps.wikimedia.org/wikidatawiki/entities"
    )
    changes_url: Annotated[
        str | None,
        _doc("The URL or folder of the daily changes. By default `other/incr/wikidatawiki` on the dumps' server."),
    ] = None
    api_url: Annotated[str, _doc("The API that gives deletions, restorations and text that a daily file lacks.")] = (
        "https://www.wikidata.org/w/api.php"
    )
    contact: Annotated[
        str | None, _doc("Your e-mail address or a URL, sent in the User-Agent. Wikimedia's own servers need one.")
    ] = None
    release: Annotated[
        str | None,
        _doc(
            "The release's name. By default the date in the source's name, or else its stem. Where a dump and an "
            "update have one date, the later to be built gets `-2` after it."
        ),
    ] = None
    destination: Annotated[str, _doc("A folder, or `hf://OWNER` for dataset repos on the Hugging Face Hub.")] = (
        "published"
    )
    name: Annotated[str, _doc("What the repos' names start with.")] = "wikidata"
    private: Annotated[bool, _doc("Whether the Hub repos are private. A private build refuses a public repo.")] = True
    promote: Annotated[bool, _doc("Whether the release may become the newest. `false` leaves that as it is.")] = True
    sets: Annotated[tuple[SetName, ...] | None, _doc("The sets to publish: `main`, `scholarly`.")] = None
    tables: Annotated[
        tuple[str, ...] | None, _doc("The tables to publish. Those that they are made from are built in any case.")
    ] = None
    languages: Annotated[
        tuple[str, ...] | None, _doc("The languages of labels, descriptions and aliases. `mul` always comes along.")
    ] = None
    sites: Annotated[tuple[str, ...] | None, _doc("The sites of `links`, such as `enwiki`.")] = None
    limit_chunks: Annotated[
        Count | None, _doc("A trial on the first N chunks, published as `{release}-trial` and never as the latest.")
    ] = None
    chunk_mb: Annotated[
        Positive | None,
        _doc(
            "Megabytes of the source file in a chunk. By default up to 64 (plain JSON: 512), less if cores would idle."
        ),
    ] = None
    group_target_count: Annotated[Count, _doc("How many groups to aim for.")] = 30
    group_min_gb: Annotated[Positive, _doc("The least that a group's threshold can be.")] = 1
    group_max_gb: Annotated[Positive, _doc("The most that a group's threshold can be.")] = 25
    groups_on_disk: Annotated[Count, _doc("How far processing may run ahead of cleanup, in groups.")] = 3
    group_store: Annotated[
        Literal["destination", "local"],
        _doc("Where groups wait for finalise: `destination`, or `local` for the work folder."),
    ] = "destination"
    keep_group_files: Annotated[
        Literal["auto", "always", "never"],
        _doc(
            "Whether to keep local copies of groups on the Hub, which spares finalise the download: `always`, `never`, "
            "or `auto` while `keep_min_free_gb` is free."
        ),
    ] = "auto"
    keep_min_free_gb: Annotated[Annotated[float, Meta(ge=0)], _doc("See `keep_group_files`.")] = 150
    part_mb: Annotated[
        Positive, _doc("The size at which a published file is ended. Tables for look-ups have lower limits.")
    ] = 500
    bad_entities: Annotated[
        Literal["stop", "quarantine"],
        _doc("`stop`, or `quarantine` to set bad lines aside with their reasons and count them in the manifest."),
    ] = "stop"
    max_bad_percent: Annotated[
        Annotated[float, Meta(ge=0, le=100)],
        _doc("The share of lines that may be in quarantine, and of values that may be unparsed. Ten always may."),
    ] = 1
    ignore_fields: Annotated[
        tuple[str, ...],
        _doc(
            "Unknown source fields to leave out, besides `sitelinks.*.url` and `redirects`: a path as an error gives "
            "it, or a bare name for that field anywhere."
        ),
    ] = ALWAYS_IGNORED

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,) if isinstance(self.source, str) else self.source

    @property
    def looks_up_source(self) -> bool:
        """Whether the dump is looked up under `dumps_url`, where its lexemes and redirects are too."""
        return bool(re.fullmatch(r"latest|\d{8}", self.source_text))

    @property
    def source_moves(self) -> bool:
        """Whether `source` is `latest` or `changes`, which name other files over time."""
        return self.source in ("latest", "changes") or bool(re.search(r"/latest-(all|lexemes)\.json", self.source_text))

    @property
    def wants_newest(self) -> bool:
        """Whether a run goes on to a newer source once a release is published. A named `release` holds it there."""
        return self.source_moves and not self.release

    @property
    def takes_changes(self) -> bool:
        return self.source == "changes"

    @property
    def wants_redirects(self) -> bool:
        """Whether to look for the SQL tables. `auto` looks only on a server that is in use, or was named."""
        if self.limit_chunks or not set(REDIRECTS.sets) & set(self.sets or SETS):
            return False
        if self.redirects == "none" or REDIRECTS.name not in (self.tables or TABLES):
            return False
        if self.redirects != "auto":
            return True
        if self.takes_changes:
            return not self.changes_url or self.dumps_url != Settings().dumps_url
        return self.looks_up_source

    @property
    def places(self) -> dict[str, str | None]:
        """The settings that say where input is read from."""
        others = {key: getattr(self, key) for key in ("base", "redirects", "dumps_url", "changes_url")}
        return {"source": self.source_text, **others}

    @property
    def source_text(self) -> str:
        """`source` as valid text, which a path need not be."""
        return ",".join(self.sources).encode(errors="backslashreplace").decode()

    @property
    def chunk_bytes(self) -> int | None:
        return max(1, round(self.chunk_mb * 1e6)) if self.chunk_mb else None

    @property
    def selection(self) -> Selection:
        return Selection(
            tuple(name for name in SETS if name in (self.sets or SETS)),
            tuple(name for name in TABLES if name in (self.tables or Selection().tables)),
            self.languages and tuple(sorted({*self.languages, "mul"})),
            self.sites and tuple(sorted(set(self.sites))),
        )

    @property
    def data_settings(self) -> DataSettings:
        return DataSettings(
            name=self.name,
            selection=self.selection,
            limit_chunks=self.limit_chunks,
            bad_entities=self.bad_entities,
            ignore_fields=self.ignore_fields,
            excerpt=self.excerpt,
        )


_CHOICES: dict[str, Collection[str]] = {"sets": SETS, "tables": TABLES}
_LISTS = ("sets", "tables", "languages", "sites", "ignore_fields")
_PLACES = ("source", "base", "redirects", "dumps_url", "changes_url", "api_url", "destination")
_TEXTS = (*_PLACES, "contact", "release", "name")
_UNSET = (None, "", "null", "none", "None", "~")


def meanings() -> dict[str, str]:
    """Returns what each setting means, by its key."""
    return {field.name: field.type.__metadata__[-1].description for field in msgspec.structs.fields(Settings)}


def parse_settings(config: Mapping[str, Any]) -> Settings:
    """Checks the settings as YAML or Snakemake's --config has read them."""
    fields = {field.name: field for field in msgspec.structs.fields(Settings)}
    values = {}
    for key, typed in config.items():
        if key not in fields:
            raise UserError(f"there is no setting `{key}`.{nearest(str(key), fields)} See config/README.md.")
        if typed in _UNSET and fields[key].default is not None and key not in (*_LISTS, "redirects"):
            raise UserError(f"`{key}` has no value. Give one, or leave the setting out for {fields[key].default}.")
        try:
            values[key] = msgspec.convert(_restore(key, typed), fields[key].type, strict=False)
        except msgspec.ValidationError as error:
            raise UserError(f"`{key}` cannot be {typed!r} ({error}). {meanings()[key]}") from error
    settings = Settings(**values)
    _check(settings)
    return settings


def _restore(key: str, value: Any) -> Any:
    """Gets back what the user typed where YAML has read it as another type, as far as that is certain."""
    if key in _LISTS:
        return _restore_list(key, value)
    if key == "redirects" and value in (*_UNSET, False, "false", "no"):
        return "none"
    if value in _UNSET or (key == "chunk_mb" and value == "auto"):
        return None
    if key == "source" and value in ([""], [None]):  # YAML reads a dash as a list
        return "-"
    if key == "source" and isinstance(value, list | tuple):
        return _restore_sources(value)
    if key == "source" and re.fullmatch(r"\d{4}-?\d\d-?\d\d", str(value)):
        return _day(value, f"`source` cannot be {value}, which is no date. For a file, write ./{value}.")
    if key == "until":
        return _day(value, f"`until` cannot be {value!r}. Give a day, such as 20260930.")
    if key in ("private", "promote", "excerpt") and value in ("yes", "no"):
        return value == "yes"
    if key == "destination" and isinstance(value, str) and value.startswith("hf://"):
        return "hf://" + value.removeprefix("hf://").removeprefix("datasets/").strip("/")
    if key not in _TEXTS or isinstance(value, str):
        return value
    if type(value) in (int, date):
        return str(value)
    raise UserError(
        f"`{key}` was read as {value!r}, which may not be what was typed. "
        f"""Quote it: {key}: "1.10" in a file, or '{key}=!!str 1.10' after --config."""
    )


def _day(value: Any, refusal: str) -> str:
    try:
        return f"{date.fromisoformat(str(value)):%Y%m%d}"
    except ValueError as error:
        raise UserError(refusal) from error


def _restore_sources(items: Sequence[Any]) -> Any:
    sources = [_restore("source", item) for item in items]
    if len(sources) == 1:
        return sources[0]
    if not sources:
        raise UserError("`source` is an empty list. Name some dump files.")
    for one in sources:
        if not isinstance(one, str) or NAMED_SOURCE.fullmatch(one):
            raise UserError(f"`source` has {one!r} in a list, which may hold only the paths, globs and URLs of dumps.")
    return sources


def _restore_list(key: str, value: Any) -> list[str] | None:
    items = [] if value in _UNSET else value if isinstance(value, list | tuple) else [value]
    # YAML reads Norwegian as false, and Python reads Min Nan as not a number.
    words = ["no" if item is False else "nan" if _is_nan(item) else str(item) for item in items]
    words = [word for text in words for word in re.split(r"[\s,]+", text) if word]
    if key == "ignore_fields":
        return list(dict.fromkeys([*ALWAYS_IGNORED, *words]))
    if isinstance(value, list | tuple) and not words:
        raise UserError(f"`{key}` is an empty list. Name some, or say `all`.")
    if words in ([], ["all"]):
        return None
    for word in words:
        if key in _CHOICES and word not in _CHOICES[key]:
            known = _CHOICES[key]
            raise UserError(f"`{key}` has {word!r}, which is none of {', '.join(known)}.{nearest(word, known)}")
    return [word.lower() for word in words]


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _check(settings: Settings) -> None:
    if pipe := next(filter(_PIPE.fullmatch, settings.sources), None):
        raise pipe_error(pipe)
    for path, _ in (field for kind in KINDS for field in declared_fields(SHAPES[kind])):
        if held := {path, path.rpartition(".")[2]}.intersection(settings.ignore_fields):
            raise UserError(
                f"`ignore_fields` has {min(held)!r}, which the tables hold. It is only for unknown fields: give the "
                "whole path that the error names. To publish less, choose `tables`, `languages` or `sites`."
            )
    for key, name in (("release", settings.release), ("name", settings.name)):
        if name is not None and not SAFE_NAME.fullmatch(name):
            raise UserError(f"`{key}` cannot be {name!r}. Use up to 64 letters and digits, with . _ - between them.")
    if settings.release and _RESERVED_RELEASE.fullmatch(settings.release):
        raise UserError(f"`release` cannot be {settings.release!r}: latest, main, build-… and before-… are taken.")
    if re.match(r"\w+:/", settings.destination) and not re.fullmatch(r"hf://\w[\w.-]*", settings.destination):
        raise UserError(f"`destination` cannot be {settings.destination!r}. Give a folder, or hf://OWNER and a `name`.")
    if not settings.dumps_url.startswith(("http://", "https://")):
        raise UserError(f"`dumps_url` cannot be {settings.dumps_url!r}. Give the URL of the folder with the dates.")
    if not settings.api_url.startswith(("http://", "https://")):
        raise UserError(f"`api_url` cannot be {settings.api_url!r}. Give a URL that ends in api.php.")
    if settings.until and not settings.takes_changes:
        raise UserError("`until` is only for source=changes. Set that, or leave `until` out.")
    if settings.base and settings.source == "sample":
        raise UserError("`base` needs a `source` to update it from: `changes`, or a file of entities.")
    if settings.contact and not settings.contact.isprintable():
        raise UserError(f"`contact` cannot be {settings.contact!r}. Give an e-mail address or a URL, on one line.")
    for key, codes in (("languages", settings.languages), ("sites", settings.sites)):
        for code in codes or ():
            if not SAFE_KEY.fullmatch(code):
                raise UserError(f"`{key}` has {code!r}, which is no code such as en, zh-hans or enwiki.")
    if settings.group_min_gb > settings.group_max_gb and settings.group_min_gb != Settings().group_min_gb:
        raise UserError("`group_min_gb` is above `group_max_gb`. Change one of them.")


def pipe_error(source: str) -> UserError:
    return UserError(
        f"the source {source} is a pipe or a device, and a dump is read more than once. "
        "Save it to a file, plain or compressed with gzip or bzip2, and give that file's path."
    )


def release_name(settings: Settings, source_name: str) -> str:
    stem = re.sub(r"(\.(json|ndjson|jsonl))?(\.(gz|bz2))?$", "", source_name, flags=re.IGNORECASE)
    slug = re.sub(r"[^A-Za-z0-9]*[^A-Za-z0-9._][^A-Za-z0-9]*|\.\.+", "-", stem)[:58].strip("._-")
    if not SAFE_NAME.fullmatch(slug) or _RESERVED_RELEASE.fullmatch(slug):
        slug = "dump"
    name = settings.release or date_in(source_name) or slug
    return f"{name}-trial" if settings.limit_chunks else name


def date_in(name: str) -> str | None:
    """Returns a date such as 20260928 or 2026-09-28 in a name, as eight digits."""
    found = re.search(r"(?<!\d)(20\d\d)(-?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])(?!\d)", name)
    return found[1] + found[3] + found[4] if found else None
