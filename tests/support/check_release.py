"""The rules of docs/tables.md as slow, plain code that shares nothing with the product but the list of classes."""

import bz2
import gzip
import hashlib
import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

Row = dict[str, Any]
Place = tuple[str, str, str]  # set, table, key

CLASSES = Path(__file__).parents[2] / "src/wikidata_parquet/wikibase/scholarly-classes.tsv"
SCHOLARLY = {line.split()[0] for line in CLASSES.read_text().splitlines()}
TABLES = ("labels", "descriptions", "aliases", "links", "claims", "claims_labels", "entities")
SETS = {"main": "", "scholarly": "-scholar"}
ID_LETTERS = {"item": "Q", "property": "P", "lexeme": "L"}
TIME = re.compile(r"([+-]\d+)-(\d\d)-(\d\d)T")

QUANTITY = "{amount:double,unit,lower_bound:double,upper_bound:double,lower_bound_text,upper_bound_text}"
MOMENT = "{year:int64,month:int8,day:int8,precision:int8,calendar,timezone:int32,before:int64,after:int64}"
COORDINATE = "{latitude:double,longitude:double,altitude:double,precision:double,globe}"
SNAK = (
    "property,value,value_type,datatype,snaktype,language,"
    f"quantity:{QUANTITY},time:{MOMENT},coordinate:{COORDINATE},hash"
)
SCHEMAS = dict.fromkeys(TABLES, "id,language,value") | {
    "links": "id,site,title,badges:[string]",
    "entities": "id,type,datatype,pageid:int64,ns:int64,title,lastrevid:int64,modified:timestamp[ms, tz=UTC]",
    "claims": f"id,{SNAK},rank,truthy:bool,position:int32,statement_id,"
    f"qualifiers:[{{{SNAK}}}],refs:[{{hash,snaks:[{{{SNAK}}}]}}]",
    "triples": f"id,{SNAK.removesuffix(',hash')},rank,truthy:bool,position:int32",
}
COUNTS = ",statements:int32,sitelinks:int32"  # in `entities` from format 2 on, where other columns may follow
NOT_IN_TRIPLES = ("hash", "statement_id", "qualifiers", "refs")


def as_typed(kind: pa.DataType) -> str:
    """A type as SCHEMAS writes it: a field without a type is a string, of any Arrow layout."""
    if pa.types.is_struct(kind):
        return "{" + ",".join(f"{f.name}:{as_typed(f.type)}".removesuffix(":string") for f in kind) + "}"
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return f"[{as_typed(kind.value_type)}]"
    return "string" if str(kind) in ("large_string", "string_view") else str(kind)


def read_entities(path: Path) -> Iterator[Row]:
    opener: Any = {".bz2": bz2.open, ".gz": gzip.open}.get(path.suffix, open)
    with opener(path, "rt", encoding="utf-8-sig") as lines:
        for line in lines:
            if (line := line.strip().rstrip(",")) not in ("", "[", "]"):
                yield json.loads(line)


def bare(uri: str | None) -> str | None:
    return uri and uri.removeprefix("http://www.wikidata.org/entity/")


def typed_value(kind: str, v: Any) -> Row:
    """The columns that a well-formed value fills; raises on any other."""
    if kind == "string" and isinstance(v, str):
        return {"value": v}
    if kind == "wikibase-entityid":
        return {"value": v.get("id") or f"{ID_LETTERS[v['entity-type']]}{v['numeric-id']}"}
    if kind == "monolingualtext":
        return {"value": v["text"], "language": v["language"]}
    if kind == "quantity":
        bounds: Row = {}
        for side in ("lower", "upper"):
            text = v.get(f"{side}Bound")
            bounds |= {f"{side}_bound": text and float(text), f"{side}_bound_text": text}
        return {"value": v["amount"], "quantity": {"amount": float(v["amount"]), "unit": bare(v["unit"]), **bounds}}
    if kind == "time" and (parts := TIME.match(v["time"])):
        year, month, day = map(int, parts.groups())
        time = {
            "year": year,
            "month": month if month and v["precision"] >= 10 else None,
            "day": day if day and v["precision"] >= 11 else None,
            "precision": v["precision"],
            "calendar": bare(v["calendarmodel"]),
        }
        return {"value": v["time"], "time": time | {k: v.get(k) for k in ("timezone", "before", "after")}}
    if kind == "globecoordinate":
        numbers: Row = {k: float(v[k]) for k in ("latitude", "longitude")}
        numbers |= {k: None if v.get(k) is None else float(v[k]) for k in ("altitude", "precision")}
        return {"coordinate": numbers | {"globe": bare(v.get("globe"))}}
    raise ValueError(kind)


def snak_row(snak: Row) -> Row:
    row: Row = dict.fromkeys(("value", "value_type", "language", "quantity", "time", "coordinate"))
    row |= {k: snak.get(k) for k in ("property", "datatype", "snaktype", "hash")}
    if (datavalue := snak.get("datavalue")) is None:
        return row
    unparsed = row | {"value_type": "unparsed", "value": json.dumps(datavalue, sort_keys=True)}
    if "error" in datavalue:
        return unparsed
    try:
        return row | {"value_type": datavalue["type"]} | typed_value(datavalue["type"], datavalue["value"])
    except (AttributeError, KeyError, TypeError, ValueError):
        return unparsed


def snak_rows(by_property: Row | None, order: list[str] | None) -> list[Row]:
    by_property = by_property or {}
    return [snak_row(s) for p in dict.fromkeys([*(order or []), *by_property]) for s in by_property.get(p, [])]


def claim_rows(entity: Row) -> Iterator[Row]:
    positions = count()
    for statements in (entity.get("claims") or {}).values():
        best = "preferred" if any(s["rank"] == "preferred" for s in statements) else "normal"
        for s in statements:
            yield snak_row(s["mainsnak"]) | {
                "id": entity["id"],
                "rank": s["rank"],
                "truthy": s["rank"] == best,
                "position": next(positions),
                "statement_id": s.get("id"),
                "qualifiers": snak_rows(s.get("qualifiers"), s.get("qualifiers-order")),
                "refs": [
                    {"hash": r.get("hash"), "snaks": snak_rows(r.get("snaks"), r.get("snaks-order"))}
                    for r in s.get("references") or []
                ],
            }


def snaks_of(claim: Row) -> list[Row]:
    return [claim, *claim["qualifiers"], *(s for r in claim["refs"] for s in r["snaks"])]


def mentioned_ids(snak: Row) -> Iterator[str]:
    yield snak["property"]
    if snak["value_type"] == "wikibase-entityid":
        yield snak["value"]
    for group, field in (("quantity", "unit"), ("time", "calendar"), ("coordinate", "globe")):
        if snak[group]:
            yield snak[group][field]


def other_rows(entity: Row, version: int) -> Iterator[tuple[str, str, Row]]:
    id_ = entity["id"]
    for table in ("labels", "descriptions", "aliases"):
        for language, terms in (entity.get(table) or {}).items():
            for term in terms if table == "aliases" else [terms]:
                yield table, language, {"id": id_, "language": language, "value": term["value"]}
    for site, link in (entity.get("sitelinks") or {}).items():
        yield "links", site, {"id": id_, "site": site, "title": link["title"], "badges": link.get("badges") or []}
    row = {k: entity.get(k) for k in ("id", "type", "datatype", "pageid", "ns", "title", "lastrevid", "modified")}
    if version > 1:
        row["statements"] = sum(map(len, (entity.get("claims") or {}).values()))
        row["sitelinks"] = len(entity.get("sitelinks") or {})
    yield "entities", "all", row | {"modified": row["modified"] and datetime.fromisoformat(row["modified"])}


class Expected:
    """Row counts for every entity, and the rows themselves for the sampled ones."""

    def __init__(self, dump: Path, every: int, version: int, tables: tuple[str, ...]) -> None:
        self.every, self.version, self.tables = every, version, tables
        self.counts: Counter[Place] = Counter()
        self.rows: dict[Place, list[Row]] = defaultdict(list)
        labels: dict[str, list[tuple[str, str]]] = {}
        mentioned: dict[str, set[str]] = {name: set() for name in SETS}
        for entity in (entity for entity in read_entities(dump) if entity.get("type") != "lexeme"):
            claims = list(claim_rows(entity))
            classes = {c["value"] for c in claims if c["property"] == "P31" and c["rank"] != "deprecated"}
            name = "scholarly" if classes & SCHOLARLY else "main"
            for claim in claims:
                self.add((name, "claims", "all"), claim)
                if "triples" in tables:
                    self.add((name, "triples", "all"), {k: v for k, v in claim.items() if k not in NOT_IN_TRIPLES})
                mentioned[name].update(i for snak in snaks_of(claim) for i in mentioned_ids(snak))
            for table, key, row in other_rows(entity, version):
                self.add((name, table, key), row)
            labels[entity["id"]] = [(k, term["value"]) for k, term in (entity.get("labels") or {}).items()]
        for name, ids in mentioned.items():
            for id_ in ids:
                for language, value in labels.get(id_, []):
                    self.add((name, "claims_labels", language), {"id": id_, "language": language, "value": value})

    def sampled(self, id_: str) -> bool:
        return zlib.crc32(id_.encode()) % self.every == 0

    def add(self, place: Place, row: Row) -> None:
        self.counts[place] += 1
        if self.sampled(row["id"]):
            self.rows[place].append(row)


def order_of(table: str, row: Row) -> tuple[Any, ...]:
    if table != "triples":
        return (row["id"],)
    return row["property"], row["value"] is None, row["value"] or "", row["id"], row["position"]


def key_faults(folder: Path, place: Place, expected: Expected) -> Iterator[str]:
    files = sorted(folder.iterdir())
    if [f.name for f in files] != [f"part-{i:05d}-of-{len(files):05d}.parquet" for i in range(len(files))]:
        yield f"unexpected file names {[f.name for f in files][:3]}"
        return
    name, has_counts = place[1], place[1] == "entities" and expected.version > 1
    columns = SCHEMAS[name] + COUNTS * has_counts
    order: list[tuple[Any, ...]] = []
    rows: list[Row] = []
    for file in files:
        table = pq.ParquetFile(file).read()
        table = table.select(table.column_names[:10]) if has_counts else table
        if (schema := as_typed(pa.struct(table.schema))[1:-1]) != columns:
            yield f"{file.name} has the columns {schema}, expected {columns}"
            return
        if not table.num_rows:
            yield f"{file.name} has no rows"
        sorting = table.select(["id", "property", "value", "position"] if name == "triples" else ["id"])
        order += (order_of(name, row) for row in sorting.to_pylist())
        rows += table.filter(pa.array(map(expected.sampled, table["id"].to_pylist()), pa.bool_())).to_pylist()
    if order != sorted(order):
        yield "rows are not in order"
    if len(order) != expected.counts[place]:
        yield f"{len(order):,} rows, expected {expected.counts[place]:,}"
        return
    if name == "triples":
        rows.sort(key=lambda row: (row["id"], row["position"]))
    for claim in rows if name in ("claims", "triples") else []:
        for snak in snaks_of(claim) if name == "claims" else [claim]:
            if snak["value_type"] == "unparsed":
                snak["value"] = json.dumps(json.loads(snak["value"]), sort_keys=True)
    wanted = sorted(expected.rows[place], key=lambda row: row["id"])
    if len(rows) != len(wanted):
        yield "rows belong to other ids than expected"
        return
    for got, want in zip(rows, wanted, strict=True):
        if got != want:
            column = next(k for k in [*want, *got] if got.get(k, ...) != want.get(k, ...))
            yield f"{want['id']}.{column} is {got.get(column, ...)!r:.300}, expected {want.get(column, ...)!r:.300}"
            return


def repo_faults(repo: Path) -> Iterator[str]:
    if (loose := {p.name for p in repo.glob("[!.]*") if p.is_file()}) != {"README.md", "manifest.json"}:
        yield f"has {sorted(loose)} beside its keys, expected README.md and manifest.json"
        return
    listed = {f["path"]: (f["bytes"], f["sha256"]) for f in json.loads((repo / "manifest.json").read_bytes())["files"]}
    files = {p.relative_to(repo).as_posix(): p for p in repo.glob("[!.]*/*")}
    if listed != {path: (p.stat().st_size, hashlib.sha256(p.read_bytes()).hexdigest()) for path, p in files.items()}:
        yield "the manifest does not match the files"


def release_faults(release: Path, name: str, expected: Expected) -> Iterator[str]:
    for set_name, suffix in SETS.items():
        for table in expected.tables:
            repo = release / f"{name}{suffix}-{table}"
            yield from (f"{repo.name}: {fault}" for fault in repo_faults(repo))
            wanted = {key for s, t, key in expected.counts if (s, t) == (set_name, table)}
            found = {p.name for p in repo.glob("[!.]*") if p.is_dir()}
            if wanted != found:
                yield f"{repo.name}: lacks keys {sorted(wanted - found)[:5]}, has extra {sorted(found - wanted)[:5]}"
            for key in sorted(wanted & found):
                for fault in key_faults(repo / key, (set_name, table, key), expected):
                    yield f"{repo.name}/{key}: {fault}"


def redirect_faults(repo: Path, expected: Path) -> Iterator[str]:
    yield from (f"{repo.name}: {fault}" for fault in repo_faults(repo))
    found = [row for file in sorted(repo.glob("all/*.parquet")) for row in pq.ParquetFile(file).read().to_pylist()]
    wanted = [dict(zip(("id", "target"), line.split(), strict=True)) for line in expected.read_text().splitlines()]
    if found != wanted:
        odd = [row for row in [*found, *wanted] if (row in found) != (row in wanted)]
        yield f"{repo.name}: {len(found)} rows, expected {len(wanted)} in id order; they differ in {odd[:3]}"


def assert_faithful(dump: Path, release: Path, every: int = 1, name: str = "wikidata") -> None:
    version = json.loads((release / f"{name}-entities/manifest.json").read_bytes())["format_version"]
    expected = Expected(
        dump, every, version, (*TABLES, "triples") if (release / f"{name}-triples").exists() else TABLES
    )
    assert expected.counts
    faults = list(release_faults(release, name, expected))
    assert not faults, "\n".join(faults[:20])
