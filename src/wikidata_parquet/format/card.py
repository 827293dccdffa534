"""The dataset card of a repo, made from its manifest."""

import re
from collections import Counter
from importlib.resources import files
from string import Template

import yaml

from wikidata_parquet.format.datasets import ALL, SET_MEANINGS
from wikidata_parquet.format.declaration import Table
from wikidata_parquet.format.kinds import LEXEME, owner_id
from wikidata_parquet.format.manifest import ALWAYS_IGNORED, CARD, Manifest, Part

_LARGEST_KEYS = 10
_NAMED_FILES = 5
_LEXEMES = "Lexemes have tables of their own, apart from items and properties."
_MUL = """
## `mul`

`mul` is not a language. It holds the name that serves in every language that has none of its own, and Wikidata
removes labels that merely repeat it. Many entities, Q42 among them, therefore have no `en` label: look in your
language first, and then in `mul`.
"""


def card(manifest: Manifest, owner: str | None) -> str:
    """Returns the text of a repo's README.md. `owner` is the account on the Hub, or None for a folder."""
    table, rows = manifest.dataset.declaration, Counter[str]()
    for part in manifest.files:
        rows[part.key] += part.rows
    default = next((key for key in ("en", "enwiki", *dict(rows.most_common(1))) if key in rows), ALL)
    title = f"Wikidata {manifest.table}" + (" of scholarly works" if manifest.set == "scholarly" else "")
    body = _template("card.md").substitute(
        title=title,
        notices=_notices(manifest),
        table=table.meaning,
        set=_LEXEMES if table.kind is LEXEME else SET_MEANINGS[manifest.set],
        figures=_figures(manifest, rows),
        columns=column_table(table, manifest.format_version),
        mul=_MUL if table.has_mul else "",
        examples=_examples(manifest, owner, default) if rows else "",
        other_repos=_other_repos(manifest, owner),
        release=manifest.release,
        source=_source_names(manifest),
    )
    metadata = yaml.dump(_metadata(manifest, title, sorted(rows), default), Dumper=yaml.CSafeDumper, sort_keys=False)
    return f"---\n{metadata}---\n{body}"


def column_table(table: Table, format_version: int) -> str:
    """Describes a table's columns in Markdown."""
    lines = (f"| `{one.name}` | {one.type} | {one.meaning} |" for one in table.columns if one.since <= format_version)
    return "\n".join(["| Column | Type | Meaning |", "|---|---|---|", *lines])


def _metadata(manifest: Manifest, title: str, keys: list[str], default: str) -> dict[str, object]:
    # `datasets` needs the first config to have files, and takes one named "default" for a second default.
    names = dict.fromkeys([default, ALL, *(key for key in keys if key != "default")]) if keys else {}
    configs = [
        {"config_name": name, "data_files": f"{'*' if name == ALL else name}/part-*.parquet"}
        | ({"default": True} if name == default else {})
        for name in names
    ]
    # The Hub refuses language codes that are not ISO 639's, as many of Wikidata's are not.
    metadata = {"license": "cc0-1.0", "pretty_name": title, "language": ["multilingual"], "tags": ["wikidata"]}
    return {**metadata, **({"configs": configs} if configs else {"viewer": False})}


def _source_names(manifest: Manifest) -> str:
    names = [_as_code(file.name) for file in manifest.source.files or [manifest.source]]
    more = f" and {len(names) - _NAMED_FILES:,} more files" if len(names) > _NAMED_FILES else ""
    return ", ".join(names[:_NAMED_FILES]) + more


def _as_code(name: str) -> str:
    return "`" + re.sub(r"[^\w .*-]", "_", name) + "`"


def _notices(manifest: Manifest) -> str:
    notices = []
    if manifest.source.sample:
        notices.append("This is the built-in sample. Its content is made up.")
    if manifest.settings.excerpt:
        notices.append("The source of this release is only the start of a dump.")
    if manifest.settings.subset:
        notices.append(f"This is a subset of {manifest.counts.published:,} entities. The manifest has its conditions.")
    if manifest.settings.limit_chunks:
        notices.append("This is a trial on the start of a dump, not the whole of it.")
    column = manifest.dataset.declaration.key
    if column and (keys := manifest.settings.selection.keys(column)):
        notices.append(f"Only these {column}s were chosen: {', '.join(f'`{key}`' for key in keys)}.")
    if manifest.counts.quarantined:
        notices.append(f"{manifest.counts.quarantined:,} bad lines of the source were left out of this release.")
    if ignored := [name for name in manifest.settings.ignore_fields if name not in ALWAYS_IGNORED]:
        notices.append(f"These fields of the source were left out: {', '.join(map(_as_code, ignored))}.")
    if manifest.counts.unparsed:
        notices.append(f"{manifest.counts.unparsed:,} values in this release are kept as JSON text, as `unparsed`.")
    return "".join(f"\n**{notice}**\n" for notice in notices)


def _figures(manifest: Manifest, rows: Counter[str]) -> str:
    if not rows:
        return "This table has no rows in this release."
    megabytes = sum(part.bytes for part in manifest.files) / 1e6
    text = f"Rows: {rows.total():,}. Files: {len(manifest.files):,}, of {megabytes:,.1f} MB together."
    order = ", then ".join(f"`{name}`" for name in manifest.dataset.declaration.order)
    text += f"\nRows are sorted by {order}, bytewise and with nulls last. Filter on these to skip most of the data."
    if column := manifest.dataset.declaration.key:
        largest = "\n".join(f"| `{key}` | {count:,} |" for key, count in rows.most_common(_LARGEST_KEYS))
        text += f"\nEach {column} has a folder and a config, and `all` joins the {len(rows):,}. The largest:\n\n"
        text += f"| {column.capitalize()} | Rows |\n|---|--:|\n{largest}"
    return text


def _other_repos(manifest: Manifest, owner: str | None) -> str:
    lines = []
    for dataset in manifest.settings.selection.datasets:
        name = dataset.repo(manifest.settings.name)
        address = f"https://huggingface.co/datasets/{owner}/{name}" if owner else f"../{name}/{CARD}"
        if dataset != manifest.dataset:
            lines.append(f"| [{name}]({address}) | {dataset.set} | {dataset.declaration.meaning} |\n")
    return f"\n## The rest of this release\n\n| Repo | Set | Rows |\n|---|---|---|\n{''.join(lines)}" if lines else ""


def _examples(manifest: Manifest, owner: str | None, key: str) -> str:
    name = manifest.dataset.repo(manifest.settings.name)
    repo = f"{owner}/{name}"
    part = next(part for part in manifest.files if part.key == key)
    examples = _template("card-examples.md").substitute(
        where="" if owner else "From this folder:\n\n",
        files=f"hf://datasets/{repo}@{manifest.release}/{key}/*.parquet" if owner else f"{key}/*.parquet",
        column=manifest.dataset.declaration.order[0],
        value=_example_value(manifest.files) if part.first else part.min_id,
        dataset=f'"{repo}", "{key}", revision="{manifest.release}"' if owner else f'"../{name}", "{key}"',
    )
    location = f"hf://{owner}/{manifest.settings.name}@{manifest.release}" if owner else ".."
    if manifest.dataset.declaration.kind is LEXEME:
        examples += _template("card-lexeme.md").substitute(location=location, id=owner_id(part.min_id))
    elif any(dataset.declaration.entity_field == "labels" for dataset in manifest.settings.selection.datasets):
        examples += _template("card-label.md").substitute(location=location, id=part.min_id)
    return examples


def _example_value(parts: list[Part]) -> str:
    """Returns a value of the column that orders a table, and which needs no escaping in the examples."""
    values = (row[0] or "" for part in parts for row in (part.first, part.last))
    return next((value for value in values if re.fullmatch(r"[\w -]+", value)), "douglas adams")


def _template(name: str) -> Template:
    return Template(files(__package__).joinpath(name).read_text("utf-8"))
