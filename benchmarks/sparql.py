"""Measure SPARQL through `serve`.

sparql.py compare RELEASE STORE    beside Oxigraph, which has loaded the release's graph into the folder STORE
sparql.py hub FOLDER               the traffic of questions about one entity, counted by the tests' stand-in on loopback
sparql.py examples RELEASE FILE    each `query` of an .ndjson.gz file once, within 60 s and 4 GB

The queries of the first two suit the copies of real entities that docs/performance.md describes.
"""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.error import HTTPError

import pyoxigraph

from wikidata_parquet.reader.sparql.language.terms import PREFIXES

TESTS = Path(__file__).resolve().parent.parent / "tests"
WHOLE_PROPERTIES = {
    "instances of a class and its subclasses": "SELECT ?x { ?x wdt:P31/wdt:P279* wd:Q515 }",
    "instances by class": "SELECT ?class (COUNT(*) AS ?n) { ?x wdt:P31 ?class } GROUP BY ?class",
    "works by journal": "SELECT ?journal (COUNT(*) AS ?n) { ?x wdt:P1433 ?journal } GROUP BY ?journal",
    "articles by year": """
        SELECT ?year (COUNT(*) AS ?n) { ?x wdt:P31 wd:Q13442814; wdt:P577 ?day } GROUP BY (YEAR(?day) AS ?year)""",
    "first authors, by a qualifier": """
        SELECT ?author (COUNT(*) AS ?n) { ?x p:P50 [ ps:P50 ?author; pq:P1545 "1" ] } GROUP BY ?author""",
    "authors' names by place in the list": """
        SELECT ?place (COUNT(DISTINCT ?name) AS ?n) { ?x p:P2093 [ ps:P2093 ?name; pq:P1545 ?place ] }
        GROUP BY ?place""",
    "citations by author": "SELECT ?author (COUNT(*) AS ?n) { ?x wdt:P2860/wdt:P50 ?author } GROUP BY ?author",
    "a word in English labels": """
        SELECT ?x ?label {
            ?x wdt:P31 wd:Q13442814; rdfs:label ?label FILTER(LANG(?label) = "en" && CONTAINS(?label, "genome"))
        }""",
    "sources of publication dates": """
        SELECT ?source (COUNT(*) AS ?n) { ?x p:P577/prov:wasDerivedFrom/pr:P248 ?source } GROUP BY ?source""",
    "titles without a reference": """
        SELECT (COUNT(*) AS ?n) { ?x p:P1476 ?title FILTER NOT EXISTS { ?title prov:wasDerivedFrom ?reference } }""",
    "dates by their precision": """
        SELECT ?precision (COUNT(*) AS ?n) { ?x p:P577/psv:P577/wikibase:timePrecision ?precision }
        GROUP BY ?precision""",
    "articles without a DOI, by journal": """
        SELECT ?journal (COUNT(*) AS ?n) {
            ?x wdt:P31 wd:Q13442814 OPTIONAL { ?x wdt:P1433 ?journal } MINUS { ?x wdt:P356 ?doi }
        } GROUP BY ?journal""",
}
LABELS = 'SERVICE wikibase:label { bd:serviceParam wikibase:language "en" }'
ONE_ENTITY = {
    "all its triples": f"SELECT ?p ?o ?oLabel {{ wd:Q64 ?p ?o {LABELS} }}",
    "three properties": f"""
        SELECT ?classLabel ?countryLabel ?people {{
            wd:Q64 wdt:P31 ?class OPTIONAL {{ wd:Q64 wdt:P17 ?country }} OPTIONAL {{ wd:Q64 wdt:P1082 ?people }}
            {LABELS}
        }}""",
    "statements with a qualifier": f"""
        SELECT ?headLabel ?start {{ wd:Q64 p:P6 [ ps:P6 ?head; pq:P580 ?start ] {LABELS} }} ORDER BY ?start""",
    "all its truthy statements": f"""
        SELECT ?propertyLabel ?valueLabel {{ wd:Q64 ?p ?value . ?property wikibase:directClaim ?p {LABELS} }}""",
    "all its statements and qualifiers": f"""
        SELECT ?propertyLabel ?valueLabel ?qualifierLabel ?detailLabel {{
            wd:Q64 ?p ?statement . ?statement ?ps ?value . ?property wikibase:claim ?p; wikibase:statementProperty ?ps
            OPTIONAL {{ ?statement ?pq ?detail . ?qualifier wikibase:qualifier ?pq }} {LABELS}
        }}""",
}


def ask_server(url: str, query: str) -> bytes:
    headers = {"Content-Type": "application/sparql-query", "Accept": "application/sparql-results+json"}
    with urllib.request.urlopen(urllib.request.Request(url, query.encode(), headers)) as response:
        return response.read()


def ask_oxigraph(store: pyoxigraph.Store, query: str) -> bytes:
    return store.query(query, prefixes=PREFIXES).serialize(format=pyoxigraph.QueryResultsFormat.JSON)


def timed(ask: Callable[[], bytes]) -> tuple[float, int]:
    """Returns the median of three runs in seconds, and the number of rows. Both sides write SPARQL's JSON."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        answer = ask()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), len(json.loads(answer)["results"]["bindings"])


def compare(url: str, store: pyoxigraph.Store) -> None:
    print("| Query | Rows | `serve` | Oxigraph | Times as fast |\n|---|--:|--:|--:|--:|")
    ratios = []
    for name, query in WHOLE_PROPERTIES.items():
        (ours, rows), (theirs, their_rows) = (
            timed(partial(ask_server, url, query)),
            timed(partial(ask_oxigraph, store, query)),
        )
        if rows != their_rows:
            sys.exit(f"{name}: {rows} rows, but Oxigraph has {their_rows}")
        ratios.append(theirs / ours)
        print(f"| {name} | {rows:,} | {ours:.3f} s | {theirs:.2f} s | {ratios[-1]:.1f} |", flush=True)
    print(f"| geometric mean | | | | {statistics.geometric_mean(ratios):.1f} |")
    for name, query in ONE_ENTITY.items():
        seconds, rows = timed(partial(ask_server, url, query))
        print(f"| one entity, with labels: {name} | {rows:,} | {seconds:.3f} s | | |")


def from_hub(location: str) -> None:
    """Puts the release on a loopback Hub, and counts what a new process fetches for each question."""
    sys.path[:0] = [str(TESTS), str(TESTS / "reader")]
    from support.hub import CLIENT_ENVIRONMENT, serve_hub

    with tempfile.TemporaryDirectory() as folder, serve_hub(Path(folder) / "hub") as hub:
        os.environ.update(CLIENT_ENVIRONMENT, HF_ENDPOINT=hub.url, HF_HOME=folder)
        from uploads import upload  # The Hub's client reads its endpoint when it is imported.

        hub.reset()
        upload(Path(location), "v1")
        for name, query in ONE_ENTITY.items():
            before = hub.stats()["bytes_downloaded"]
            with serving(f"hf://{hub.owner}") as url:
                opened = hub.stats()["bytes_downloaded"]
                ask_server(url, query)
            megabytes = (hub.stats()["bytes_downloaded"] - opened) / 1e6
            print(f"From the Hub, {name}: {megabytes:.1f} MB, after {(opened - before) / 1e6:.1f} MB for starting")


def examples(url: str, path: str) -> None:
    answered, refused = [], 0
    for example in map(json.loads, gzip.decompress(Path(path).read_bytes()).splitlines()):
        start = time.perf_counter()
        try:
            megabytes = len(ask_server(url, example["query"])) / 1e6
            answered.append((time.perf_counter() - start, example["id"], megabytes))
        except HTTPError as error:
            refused += error.code == 400
            if error.code != 400:
                print(example["id"], error.read().decode().strip(), flush=True)
    median = statistics.median(seconds for seconds, _, _ in answered)
    print(f"{len(answered)} answered, {refused} refused; median {median:.2f} s. The slowest:")
    for seconds, name, megabytes in sorted(answered, reverse=True)[:15]:
        print(f"{name}: {seconds:.1f} s, {megabytes:.1f} MB")


@contextmanager
def serving(location: str, *options: str) -> Iterator[str]:
    command = [Path(sys.executable).with_name("wikidata-parquet"), "serve", location, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["compare", "hub", "examples"])
    parser.add_argument("release")
    parser.add_argument("other", nargs="?", metavar="STORE or FILE")
    options = parser.parse_args()
    if options.measure == "compare":
        with serving(options.release) as endpoint:
            compare(endpoint, pyoxigraph.Store.read_only(options.other))
    elif options.measure == "examples":
        with serving(options.release, "--timeout", "60", "--memory-mb", "4000") as endpoint:
            examples(endpoint, options.other)
    else:
        from_hub(options.release)
