"""The pages of `snakemake --report`, made from a finished build's records and manifests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import islice

from humanize import naturalsize

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.line_counts import notes
from wikidata_parquet.build.state.records import Usage
from wikidata_parquet.build.watch.charts import bars, timeline
from wikidata_parquet.build.watch.status import Watcher
from wikidata_parquet.build.watch.summary import outcome
from wikidata_parquet.format.datasets import ALL
from wikidata_parquet.format.manifest import Part

_MOST_REASONS = 1000
_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em; color: #222 }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
th, td { padding: .2em .9em; border: 0; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left }
summary { cursor: pointer }
"""


def report(build: Build) -> None:
    pages = {"tables": _tables(build), "groups": _groups(build), "jobs": _jobs(build), "quarantine": _quarantine(build)}
    for name, body in pages.items():
        title = escape(f"{build.release}: {name}")
        page = (
            f'<!doctype html><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>{body}'
        )
        files.write_bytes(build.work.report(name), page.encode())


def front_page(build: Build) -> str:
    """Returns the HTML on which the report opens: what was published, and the size of each table."""
    *remarks, result = map(escape, outcome(build).splitlines())
    paragraphs = "".join(f"<p>{line}</p>" for line in (result, *remarks))
    return f"<h1>Release {escape(build.release)}</h1>{paragraphs}{_totals('repo', _parts_by_repo(build).items())}"


def _parts_by_repo(build: Build) -> dict[str, list[Part]]:
    manifests = {one.dataset: one for wave in build.records.published_waves() for one in wave.manifests}
    return {build.repo(dataset): manifests[dataset].files for dataset in build.datasets.published}


def _totals(heading: str, named_parts: Iterable[tuple[str, list[Part]]]) -> str:
    rows = [
        (name, len(parts), sum(part.rows for part in parts), naturalsize(sum(part.bytes for part in parts)))
        for name, parts in named_parts
    ]
    return _html([heading, "files", "rows", "bytes"], rows)


def _tables(build: Build) -> str:
    by_repo = _parts_by_repo(build)
    page = _totals("repo", by_repo.items()) + "<h2>By language or site</h2>"
    for repo, parts in by_repo.items():
        by_key = defaultdict(list)
        for part in parts:
            by_key[part.key].append(part)
        if by_key and ALL not in by_key:
            largest_first = sorted(by_key.items(), key=lambda pair: -sum(part.rows for part in pair[1]))
            summary = f"<summary>{escape(repo)} ({len(by_key):,})</summary>"
            page += f"<details>{summary}{_totals('key', largest_first)}</details>"
    return page


def _groups(build: Build) -> str:
    groups = [one.group for one in build.records.rounds() if one.group]
    chart = bars([(f"group {one.number}", one.bytes, one.threshold) for one in groups])
    note = "<p>Each bar is a group, and the mark on it is its threshold. The last group takes what remains.</p>"
    rows = [(one.number, one.first, one.last, naturalsize(one.bytes), naturalsize(one.threshold)) for one in groups]
    return note + chart + _html(["group", "first chunk", "last chunk", "bytes", "threshold"], rows)


def _jobs(build: Build) -> str:
    by_rule: dict[str, list[Usage]] = defaultdict(list)
    for job, usage in sorted(Watcher(build).usages().items(), key=lambda pair: pair[1].started):
        if job.rule != "report":
            by_rule[job.rule].append(usage)
    rows = [
        (
            rule,
            len(usages),
            f"{sum(one.cpu_seconds for one in usages):,.1f}",
            f"{sum(one.wall_seconds for one in usages):,.1f}",
            max(one.peak_memory_mb for one in usages),
        )
        for rule, usages in by_rule.items()
    ]
    table = _html(["rule", "jobs", "CPU seconds", "wall seconds", "peak memory, MB"], rows)
    spans = [(rule, one.started, one.started + one.wall_seconds) for rule, usages in by_rule.items() for one in usages]
    return f"<h2>CPU and memory</h2>{table}<h2>Timeline</h2>{timeline(spans)}"


def _quarantine(build: Build) -> str:
    counts = build.records.parts_plan().counts
    page = (
        f"<p>{counts.lines:,} lines were read: {counts.published:,} entities were published, {counts.left_out:,} were "
        f"left out as missing or by the selection, and {counts.quarantined:,} were set aside.</p>"
    )
    page += "".join(f"<p>{escape(note)}</p>" for note in notes(counts))
    if reasons := list(islice(_reasons(build), _MOST_REASONS)):
        page += f"<p>They are in {escape(str(build.work.quarantine))}. Up to {_MOST_REASONS:,} reasons follow.</p>"
        page += "<ul>" + "".join(f"<li>{escape(reason)}</li>" for reason in reasons) + "</ul>"
    return page


def _reasons(build: Build) -> Iterator[str]:
    for path in sorted(build.work.quarantine.glob("*.reasons.txt")):
        with path.open(encoding="utf-8") as reasons:
            yield from (f"{path.name.partition('.')[0]}: {reason.rstrip()}" for reason in reasons)


def _html(headings: Sequence[str], rows: Iterable[Sequence[str | int]]) -> str:
    def row(tag: str, cells: Sequence[str | int]) -> str:
        texts = (escape(cell) if isinstance(cell, str) else f"{cell:,}" for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    return "<table>" + row("th", headings) + "".join(row("td", cells) for cells in rows) + "</table>"
