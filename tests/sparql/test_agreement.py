"""The graph and the answers are those of two programs that share no code with the product."""

import gzip
import json
import random
import subprocess
import sys

import pytest

from sparql.comparing import bag, ours, store_of
from sparql.random_queries import RandomQueries
from sparql.world import ENTITIES
from support import to_rdf
from support.builds import SHARED, build, needs_shared
from support.serving import serving
from wikidata_parquet import open_release
from wikidata_parquet.reader.sparql import export
from wikidata_parquet.reader.sparql.graph import statements

ALL_TRIPLES = "SELECT * { ?s ?p ?o }"
IDS = [entity["id"] for entity in ENTITIES]
TOOLS = SHARED.parent / "tools"


@pytest.fixture(scope="module")
def exported(graph):
    return store_of(b"".join(graph.subset_ntriples(ids=IDS)))


def reference(entities):
    return store_of("".join(f"{s} {p} {o} .\n" for entity in entities for s, p, o in to_rdf.triples(entity)))


def test_the_export_is_the_graph_of_the_query_service(exported):
    expected = bag(reference(ENTITIES).query(ALL_TRIPLES), with_free_names=False)
    assert bag(exported.query(ALL_TRIPLES), with_free_names=False) == expected
    assert expected.total() > 2000


def test_an_export_in_batches_has_just_the_chosen_entities(graph, monkeypatch):
    monkeypatch.setattr(export, "_BATCH_ENTITIES", 2)
    chosen = ["L1", "P17", "Q11", "Q2", "Q3"]
    got = store_of(b"".join(graph.subset_ntriples(ids=chosen)))
    expected = reference(entity for entity in ENTITIES if entity["id"] in chosen)
    assert bag(got.query(ALL_TRIPLES), with_free_names=False) == bag(expected.query(ALL_TRIPLES), with_free_names=False)


@pytest.mark.parametrize("form", ["json", "xml", "tsv"])
def test_queries_see_the_triples_of_the_export(graph, exported, form):
    assert bag(ours(graph, ALL_TRIPLES, form)) == bag(exported.query(ALL_TRIPLES))


@pytest.mark.parametrize(
    "patterns",
    [
        "wd:Q1 ?p ?s . ?s prov:wasDerivedFrom ?r . ?t prov:wasDerivedFrom ?r",
        "?a p:P279/prov:wasDerivedFrom ?r . ?b p:P17/prov:wasDerivedFrom ?r OPTIONAL { ?r pr:P17 ?v }",
        "?a p:P279/prov:wasDerivedFrom ?r OPTIONAL { ?b p:P17/prov:wasDerivedFrom ?r . ?r pr:P17 ?v }",
        "?page schema:about ?a, ?b FILTER(?a != ?b)",
        "?node wikibase:quantityUnit wd:Q11573; wikibase:quantityAmount ?amount",
        "?s ?p wd:Q3",
        "?a ?p <https://example.org/a%7Cb>",
        "<https://en.wikipedia.org/wiki/Shared> schema:about ?a",
    ],
)
def test_nodes_that_entities_share(graph, exported, patterns):
    query = f"SELECT * {{ {patterns} }}"
    assert bag(ours(graph, query)) == bag(exported.query(query, prefixes=to_rdf.PREFIXES)) != {}


def agree(release, store, seeds):
    answered = 0
    for seed in seeds:
        query = RandomQueries(random.Random(seed)).select()
        expected = bag(store.query(query, prefixes=to_rdf.PREFIXES))
        assert bag(ours(release, query)) == expected, query
        answered += bool(expected)
    assert answered > len(seeds) / 3


@pytest.mark.parametrize("first", [0, 50, 100])
def test_random_queries_agree_with_oxigraph(graph, exported, first):
    agree(graph, exported, range(first, first + 50))


def test_they_agree_when_only_the_run_can_choose_between_claims_and_triples(graph_folder, exported, monkeypatch):
    monkeypatch.setattr(statements, "_ROWS_FOR_AN_ENTITY", 3)
    release = open_release(graph_folder)
    assert "count(DISTINCT #1)" in release.explain_sparql("SELECT * { ?a wdt:P17 wd:Q1; wdt:P279 ?b }")
    assert "references_in_main_claims" in release.explain_sparql("SELECT * { ?r pr:P17 ?b }")
    assert bag(ours(release, ALL_TRIPLES)) == bag(exported.query(ALL_TRIPLES))
    agree(release, exported, range(150, 190))


def test_they_agree_without_the_derived_tables(graph_dump, exported, tmp_path):
    chosen = "labels,descriptions,aliases,links,entities,claims,lexemes,forms,senses,lexeme_claims"
    agree(open_release(build(tmp_path, source=graph_dump, tables=chosen)), exported, range(190, 230))


@needs_shared
def test_the_export_of_real_entities_is_wikidatas_own_turtle(tmp_path):
    dump = SHARED / "rdf/entities.ndjson.gz"
    ids = [json.loads(line)["id"] for line in gzip.decompress(dump.read_bytes()).splitlines()]
    (tmp_path / "export.nt").write_bytes(b"".join(open_release(build(tmp_path, source=dump)).subset_ntriples(ids=ids)))
    done = subprocess.run([sys.executable, "-B", TOOLS / "check_rdf.py", tmp_path / "export.nt"], capture_output=True)
    assert done.returncode == 0, done.stdout


@needs_shared
def test_the_examples_of_the_query_service_have_their_stored_answers(tmp_path):
    folder = SHARED / "sparql/examples"
    with serving(build(tmp_path, source=folder / "dump.ndjson.gz")) as server:
        command = [sys.executable, "-B", TOOLS / "check_sparql.py", folder / "cases.ndjson.gz", server.url]
        assert " 0 wrong, 0 refused, 0 failed" in subprocess.run(command, capture_output=True, text=True).stdout
