"""The pages of `snakemake --report`, made from a finished build's records and manifests."""

from collections.abc import Iterator
from html import escape
from itertools import islice

import msgspec
import pandas as pd
from humanize import naturalsize

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.line_counts import notes
from wikidata_parquet.build.watch.charts import bars, timeline
from wikidata_parquet.build.watch.status import Watcher
from wikidata_parquet.build.watch.summary import outcome

_MOST_REASONS = 1000
_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em; color: #222 }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
th, td { padding: .2em .9em; border: 0; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left }
summary { cursor: pointer }
"""


def report(build: Build) -> None:
    usages = Watcher(build).usages()
    jobs = pd.DataFrame([{"rule": job.rule, **msgspec.structs.asdict(usage)} for job, usage in usages.items()])
    jobs = jobs[jobs["rule"] != "report"].sort_values("started")
    pages = {"tables": _tables(build), "groups": _groups(build), "jobs": _jobs(jobs), "quarantine": _quarantine(build)}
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
    return f"<h1>Release {escape(build.release)}</h1>{paragraphs}{_repo_totals(build, _parts(build))}"


def _parts(build: Build) -> pd.DataFrame:
    manifests = {build.repo(one.dataset): one for wave in build.published_waves() for one in wave.manifests}
    return pd.DataFrame(
        [(repo, part.key, 1, part.rows, part.bytes) for repo, manifest in manifests.items() for part in manifest.files],
        columns=["repo", "key", "files", "rows", "bytes"],
    )


def _repo_totals(build: Build, parts: pd.DataFrame) -> str:
    repos = [build.repo(dataset) for dataset in build.published]
    return _html(parts.drop(columns="key").groupby("repo").sum().reindex(repos, fill_value=0).reset_index())


def _tables(build: Build) -> str:
    parts = _parts(build)
    page = _repo_totals(build, parts) + "<h2>By language or site</h2>"
    for repo, of_repo in parts[parts["key"] != "all"].groupby("repo", sort=False):
        by_key = of_repo.drop(columns="repo").groupby("key").sum().sort_values("rows", ascending=False)
        page += (
            f"<details><summary>{escape(str(repo))} ({len(by_key):,})</summary>{_html(by_key.reset_index())}</details>"
        )
    return page


def _groups(build: Build) -> str:
    groups = pd.DataFrame([msgspec.structs.asdict(one.group) for one in build.rounds() if one.group])
    chart = bars([(f"group {one.number}", one.bytes, one.threshold) for one in groups.itertuples()])
    note = "<p>Each bar is a group, and the mark on it is its threshold. The last group takes what remains.</p>"
    return (
        note + chart + _html(groups.rename(columns={"number": "group", "first": "first chunk", "last": "last chunk"}))
    )


def _jobs(jobs: pd.DataFrame) -> str:
    by_rule = jobs.groupby("rule", sort=False).agg(
        **{
            "jobs": ("rule", "size"),
            "CPU seconds": ("cpu_seconds", "sum"),
            "wall seconds": ("wall_seconds", "sum"),
            "peak memory, MB": ("peak_memory_mb", "max"),
        }
    )
    spans = [(one.rule, one.started, one.started + one.wall_seconds) for one in jobs.itertuples()]
    return f"<h2>CPU and memory</h2>{_html(by_rule.reset_index())}<h2>Timeline</h2>{timeline(spans)}"


def _quarantine(build: Build) -> str:
    counts = build.parts_plan().counts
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


def _html(table: pd.DataFrame) -> str:
    formats = {"bytes": naturalsize, "threshold": naturalsize, "rows": "{:,}".format, "files": "{:,}".format}
    return str(table.to_html(index=False, border=0, justify="left", formatters=formats, float_format="{:,.1f}".format))
