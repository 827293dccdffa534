"""The tables of names follow from the terms, however a release came about."""

import random
import shutil
from collections import defaultdict
from pathlib import Path

import polars as pl
import pytest

from support.builds import build, contents, rows
from support.dumps import item, term, write_dump
from wikidata_parquet import copy, open_release
from wikidata_parquet.format.folding import fold
from wikidata_parquet.format.tables import NAMES, TABLES
from wikidata_parquet.sources.dumps.sample import sample_entities
from wikidata_parquet.wikibase import names

TEXTS = ["Ann", "ann", "Änn", "Ann-Marie", "Bo", "東京", "-", ""]
LANGUAGES = ["mul", "fr", "en", "de"]
OLD_TABLES = [name for name in TABLES if "names" not in name and name != "redirects"]


def entity(number, rng, revision):
    labels = {code: term(code, rng.choice(TEXTS)) for code in rng.sample(LANGUAGES, rng.randint(0, 4))}
    aliases = {code: [term(code, text) for text in rng.choices(TEXTS, k=3)] for code in rng.sample(LANGUAGES, 2)}
    return item(f"Q{number}", labels=labels, aliases=aliases, lastrevid=revision)


def expected(release):
    """A plain model of both tables."""
    languages = {"names": defaultdict(lambda: ([], [])), "lexeme_names": defaultdict(lambda: ([],))}
    for (repo, _), some in contents(release).items():
        for row in some:
            if repo in ("wikidata-labels", "wikidata-aliases"):
                languages["names"][row["id"], row["value"]]["aliases" in repo].append(row["language"])
            for one in row.get("lemmas") or row.get("representations") or ():
                languages["lexeme_names"][row["id"], one["value"]][0].append(one["language"])
    tables = {}
    for table, found in languages.items():
        folded = fold(pl.Series([name for _, name in found], dtype=pl.String))
        made = zip(folded, found, found.values(), strict=True)
        ordered = sorted(
            (key, id_, name, *(" ".join(sorted({*some})) for some in lists)) for key, (id_, name), lists in made
        )
        tables[table] = [(id_, key, *rest) for key, id_, *rest in ordered if key]
    return tables


def published(release):
    return {
        name: [tuple(row.values()) for row in rows(release, f"wikidata-{name}")] for name in ("names", "lexeme_names")
    }


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    rng, lexemes = random.Random(1), [one for one in sample_entities() if one["type"] == "lexeme"]
    entities = [entity(number, rng, 5) for number in range(1, 300)] + lexemes
    return write_dump(tmp_path_factory.mktemp("names") / "names-20260928.json", entities)


@pytest.fixture(scope="module")
def whole(dump):
    return build(dump.parent, source=dump, part_mb=0.004)


def test_a_build_has_a_row_for_each_entity_and_distinct_name(whole, dump):
    assert published(whole) == expected(whole)
    assert all(published(whole).values())
    assert not list(open_release(whole).differences(dump))


@pytest.mark.parametrize("choices", [{"languages": "de"}, {"ids": ["Q7", "Q200"], "languages": "en,fr"}])
def test_a_copy_keeps_the_names_of_its_entities_and_languages(whole, dump, tmp_path, choices):
    copied = Path(copy(whole, tmp_path, **choices).location)
    assert published(copied) == expected(copied) != published(whole)
    assert not list(open_release(copied).differences(dump))


def test_names_alone_are_those_of_the_dump_in_the_chosen_languages(whole, dump, tmp_path):
    alone = build(tmp_path, source=dump, tables="names", languages="de")
    assert published(alone)["names"] == expected(Path(copy(whole, tmp_path / "de", languages="de").location))["names"]
    assert not list(open_release(alone).differences(dump))


@pytest.mark.parametrize("base_has_them", [True, False])
def test_an_update_renews_the_names_or_adds_them(whole, tmp_path, monkeypatch, base_has_them):
    monkeypatch.setattr(names, "WINDOW_ROWS", 50)
    rng = random.Random(2)
    edits = [entity(number, rng, rng.choice([4, 6])) for number in range(250, 350)] + [entity(260, rng, 7)]
    base = whole if base_has_them else copy(whole, tmp_path / "old", tables=OLD_TABLES).location
    updated = build(tmp_path, source=write_dump(tmp_path / "edits.json", edits), base=base)
    assert published(updated) == expected(updated) != published(whole)
    assert all(published(updated).values())


def test_verify_notices_names_that_do_not_follow_from_the_terms(whole, dump, tmp_path, monkeypatch):
    monkeypatch.setattr("wikidata_parquet.format.folding.fold", lambda texts: texts.str.to_uppercase())
    wrong = build(tmp_path, source=shutil.copy(dump, tmp_path), tables="entities,labels,aliases,names")
    monkeypatch.undo()
    (difference,) = open_release(wrong).differences(dump)
    assert difference.endswith("wikidata-names: has other rows than it should have from labels and aliases")


def test_a_look_up_reads_only_the_row_groups_that_can_hold_the_name(whole, tmp_path):
    partial = shutil.copytree(whole, tmp_path / "partial")
    parts = open_release(whole).manifest(NAMES.name).files
    others = [part for part in parts if not part.first[0] <= "bo" <= part.last[0]]
    for part in others:
        (partial / "wikidata-names" / part.path).unlink()
    shutil.rmtree(partial / "wikidata-aliases/en")
    assert others
    assert open_release(partial).find("BO").equals(open_release(whole).find("BO"))
