"""Reads the plan in a work folder, and brings that of an earlier work format into the current shape."""

import math
from typing import Any

import msgspec
from msgspec.structs import replace

from wikidata_parquet import files
from wikidata_parquet.build.state.advice import explaining_damage
from wikidata_parquet.build.state.records import WORK_FORMAT, Plan
from wikidata_parquet.build.state.work import Job, Work
from wikidata_parquet.errors import LaterVersionError
from wikidata_parquet.settings import Settings

Json = dict[str, Any]


def stored_plan(work: Work) -> Plan:
    with explaining_damage(work.root.name):
        stored = files.read_record(work.record(Job("plan_chunks")), Json)
    if stored["work_format"] > WORK_FORMAT:
        raise LaterVersionError(work.root)
    if "inputs" in stored:  # since work format 4
        return msgspec.convert(stored, Plan)
    places = Settings().places | stored.get("other_inputs", {})
    places |= {"source": stored["asked"], "dumps_url": stored.get("dumps_url", "")}
    plan = msgspec.convert(stored | {"places": places, "inputs": _flattened(stored["source"])}, Plan)
    if old_base := next((one for one in stored["source"].get("parts", ()) if one["type"] == "old base"), None):
        return replace(plan, base=old_base["location"])
    if chunk_bytes := stored.get("chunk_bytes"):  # work format 2 kept this beside its one source
        return replace(plan, inputs=[one.in_chunks(chunk_bytes, 1) for one in plan.inputs])
    return plan


def _flattened(source: Json, role: str = "named") -> list[Json]:
    """Work format 3 had sources that were made of other sources."""
    match source["type"]:
        case "combined":
            parts = enumerate(source["parts"])
            return [
                one for n, part in parts for one in _flattened(part, role if n == source["main_index"] else "lexemes")
            ]
        case "dump list":
            return list(source["files"])
        case "redirect tables":
            return [source | {"role": "redirects"}]
        case "changes":
            return [source | {"type": "earlier", "chunk_count": len(source["days"]) + 1}]
        case "old base":
            chunks = min(source["entities"], math.ceil(source["bytes"] / source["chunk_bytes"]))
            return [source | {"type": "earlier", "chunk_count": chunks}]
    return [source | {"role": role}]
