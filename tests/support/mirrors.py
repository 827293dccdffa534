"""Entities rewritten into the shape of the Parquet mirror."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from support.dumps import URI

COLUMNS = ["id", "labels", "descriptions", "aliases", "sitelinks", "claims"]


def write_rows(path, rows):
    """Cells that are no strings become JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = {name: [row.get(name, {}) for row in rows] for name in COLUMNS}
    texts = {
        name: [c if isinstance(c, str | None) else json.dumps(c) for c in cells] for name, cells in columns.items()
    }
    pq.write_table(pa.table(texts, pa.schema(dict.fromkeys(COLUMNS, pa.string()))), path)
    return path


def write_mirror(folder, entities, rows_per_file):
    labels = {entity["id"]: _texts(entity.get("labels")) for entity in entities}
    for number, start in enumerate(range(0, len(entities), rows_per_file)):
        rows = [_row(entity, labels) for entity in entities[start : start + rows_per_file]]
        write_rows(folder / "data" / f"chunk_{number}.parquet", rows)
    return folder


def _texts(terms):
    return {language: term["value"] for language, term in (terms or {}).items()}


def _row(entity, labels):
    def snak(one):
        copied = {name: one[name] for name in ("property", "datatype") if name in one}
        if "datavalue" in one:
            value = one["datavalue"]["value"]
            if "entity-type" in value and isinstance(value, dict):
                value = {"id": value["id"], "labels": labels.get(value["id"], {})}
            elif isinstance(value, dict) and value.get("unit", "1") != "1":
                value = value | {"unit-labels": labels.get(value["unit"].removeprefix(URI), {})}
            copied["datavalue"] = value
        return copied | {"property-labels": labels.get(one["property"], {})}

    def snaks(parent, name):
        return {key: [snak(one) for one in parent[name][key]] for key in parent[f"{name}-order"]}

    def statement(one):
        copied = {"mainsnak": snak(one["mainsnak"]), "rank": one["rank"]}
        if "qualifiers" in one:
            copied["qualifiers"] = snaks(one, "qualifiers")
        if "references" in one:
            copied["references"] = [snaks(reference, "snaks") for reference in one["references"]]
        return copied

    return {
        "id": entity["id"],
        "labels": labels[entity["id"]],
        "descriptions": _texts(entity.get("descriptions")),
        "aliases": {key: [term["value"] for term in terms] for key, terms in entity.get("aliases", {}).items()},
        "sitelinks": {key: {"site": key, "title": link["title"]} for key, link in entity.get("sitelinks", {}).items()},
        "claims": {key: [statement(one) for one in some] for key, some in entity["claims"].items()},
    }
