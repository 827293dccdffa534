"""The last lines of a run."""

from wikidata_parquet.build.context import Build
from wikidata_parquet.build.records import PartsPlan, Promoted
from wikidata_parquet.build.work import Job


def outcome(build: Build) -> str:
    if not build.work.record(Job("promote")).exists():
        return f"The release {build.release} is not finished yet."
    promoted, plan = build.read(Job("promote"), Promoted), build.read(Job("plan_parts"), PartsPlan)
    lines = [
        f"Published {build.release}: {plan.published:,} entities, {promoted.rows:,} rows, "
        f"{promoted.bytes / 1e6:,.1f} MB, in {promoted.location}"
    ]
    if not promoted.is_newest:
        lines.append("It is a trial, the sample, older or narrower, so it has not become `latest` or `main`.")
    if plan.quarantined:
        lines.append(f"{plan.quarantined:,} lines were set aside in {build.work.quarantine.absolute()}")
    return "\n".join(lines)


def failures(build: Build) -> str:
    causes = [path.read_text("utf-8") for path in sorted(build.work.failures.glob("*.txt"))]
    return "\n".join([f"The release {build.release} was not published.", *causes])
