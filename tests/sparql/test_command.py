"""The command `sparql`, and SPARQL together with the other features."""

import json
from concurrent.futures import ThreadPoolExecutor

import geopandas
import pytest

from reader.uploads import upload
from sparql.comparing import bag, ours
from sparql.world import fact
from support.builds import build
from support.dumps import URI, write_dump
from support.wikimedia import write_redirect_tables
from wikidata_parquet import copy, open_release

LABELS = 'SERVICE wikibase:label { bd:serviceParam wikibase:language "[AUTO_LANGUAGE],en" }'
QUERY = 'SELECT ?x ?text { VALUES (?x ?text) { (wd:Q1 "=1+1"@en) } }'


def test_rows_are_written_as_by_the_other_commands(command, graph_folder, tmp_path):
    assert command("sparql", graph_folder, "-", stdin=f"\ufeff{QUERY}\r\n".encode()) == (0, "x\ttext\nQ1\t=1+1\n", "")
    assert command("sparql", graph_folder, QUERY, "--format", "csv").out == "x,text\nQ1,'=1+1\n"
    assert command("sparql", graph_folder, "ASK { wd:Q404 ?p ?o }").out == "boolean\nfalse\n"
    places = "SELECT ?place { ?x wdt:P625 ?place FILTER(geof:globe(?place) = wd:Q2) } ORDER BY geof:longitude(?place)"
    command("sparql", graph_folder, places, "-o", tmp_path / "places.parquet")
    assert geopandas.read_parquet(tmp_path / "places.parquet").geometry[0].coords[0] == (13.25, 52.5)


def test_json_has_whole_terms_and_explain_the_sql(command, graph_folder, tmp_path):
    command("sparql", graph_folder, QUERY, "-o", tmp_path / "answer.json")
    (row,) = json.loads((tmp_path / "answer.json").read_text())["results"]["bindings"]
    assert row == {
        "x": {"type": "uri", "value": f"{URI}Q1"},
        "text": {"type": "literal", "value": "=1+1", "xml:lang": "en"},
    }
    assert "property IN ('P17')" in command("sparql", graph_folder, "ASK { ?x wdt:P17 ?y }", "--explain").out


def test_a_wrong_query_leaves_no_file(command, graph_folder, tmp_path):
    done = command("sparql", graph_folder, "SELECT \x1b", "-o", tmp_path / "answer.csv")
    assert (done.status, "line 1, column 8" in done.err, "\x1b" in done.err) == (1, True, False)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("query", "read", "unread"),
    [
        ("ASK { ?x wdt:P17 wd:Q1 }", "wikidata-triples/", "wikidata-claims/"),
        ("ASK { wd:Q1 wdt:P17 ?y }", "wikidata-claims/", "wikidata-scholar-"),
        ("ASK { ?x p:P17/pq:P569 ?y }", "wikidata-qualifiers/", "wikidata-claims/"),
        ("ASK { ?x rdfs:label ?y FILTER(LANG(?y) = 'de') }", "labels/de/", "labels/en/"),
        ("ASK { ?x schema:isPartOf <https://en.wikipedia.org/> }", "links/enwiki/", "links/nowiki/"),
    ],
)
def test_a_query_reads_only_what_it_needs(graph, query, read, unread):
    sql = graph.explain_sparql(query)
    assert (read in sql, unread in sql) == (True, False)


def test_threads_and_unfinished_answers_do_not_disturb_each_other(graph):
    unfinished = graph.iter_sparql("SELECT (1 AS ?n) {}")
    next(unfinished)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda n: graph.sparql(f"SELECT ({n} AS ?n) {{}}").item(), range(8))) == list(range(8))
    assert next(unfinished).item() == 1


def test_the_hub_answers_as_a_folder_does(hub, graph, graph_folder):
    upload(graph_folder, "v1")
    query = (
        f"SELECT ?s ?yLabel ?r {{ wd:Q1 wdt:P279+ ?x . ?x p:P17 ?s . ?s ps:P17 ?y; prov:wasDerivedFrom ?r {LABELS} }}"
    )
    assert bag(ours(open_release(f"hf://{hub.owner}"), query)) == bag(ours(graph, query)) != {}


def test_a_subset_has_the_labels_of_its_values(graph, graph_folder, tmp_path):
    copy(graph_folder, tmp_path, ids=["Q2"])
    values = "wd:Q2 wdt:P31|wdt:P279|wdt:P17 ?y FILTER(!wikibase:isSomeValue(?y))"
    query = f"SELECT ?y ?yLabel {{ {values} {LABELS} }} ORDER BY ?y"
    rows = open_release(tmp_path).sparql(query).rows()
    assert rows == graph.sparql(query).rows()
    assert any(id_ != label for id_, label in rows if id_ != "Q2")


def test_an_update_is_seen_and_a_merged_id_is_not_followed(tmp_path):
    source = write_dump(tmp_path / "a-20260901.json", [fact("Q1", P17="Q1191"), fact("Q2", P17="Q3")])
    base = build(tmp_path, source=source, redirects=write_redirect_tables(tmp_path / "sql", {"Q1191": "Q2"}))
    updated = build(tmp_path, source=write_dump(tmp_path / "b-20260902.json", [fact("Q2", P17="Q4")]), base=base)
    assert open_release(updated).sparql("SELECT * { ?x wdt:P17 ?y } ORDER BY ?x").rows() == [
        ("Q1", "Q1191"),
        ("Q2", "Q4"),
    ]
    assert open_release(updated).sparql("SELECT ?y { wd:Q1 wdt:P17/owl:sameAs ?y }").rows() == [("Q2",)]
