import http.client
import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

import psutil
import pytest
from SPARQLWrapper import CSV, JSON, POST, POSTDIRECTLY, XML, SPARQLWrapper

from sparql.world import fact
from support.builds import build
from support.dumps import URI, write_dump
from support.serving import serving

QUERY = 'SELECT ?x ?text ?nothing { VALUES (?x ?text) { (wd:Q1 "é, \\"<b>\\""@fr) } ?x wikibase:sitelinks [] }'
ANSWER = [
    {"x": {"type": "uri", "value": f"{URI}Q1"}, "text": {"type": "literal", "value": 'é, "<b>"', "xml:lang": "fr"}}
]
NUMBERS = " ".join(map(str, range(300)))
PRODUCT = " ".join(f"VALUES ?{name} {{ {NUMBERS} }}" for name in "abcde")
ENDLESS = f"SELECT (COUNT(*) AS ?n) {{ {PRODUCT} FILTER(?a + ?b + ?c + ?d + ?e < 0) }}"


@pytest.fixture(scope="module")
def endpoint(graph_folder):
    with serving(graph_folder, "--queries", "3") as server:
        yield server


def ask(url, data=None, **headers):
    try:
        response = urlopen(
            Request(url, data, {name.replace("_", "-"): value for name, value in headers.items()}), timeout=120
        )
    except HTTPError as error:
        response = error
    with response:
        return response.status, response.headers.get_content_type(), response.read().decode()


def post(server, query):
    return ask(server.url, query.encode(), Content_Type="application/sparql-query", Accept="application/json")


def bindings(server, query=QUERY):
    return json.loads(post(server, query)[2])["results"]["bindings"]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_sparqlwrapper_changes_only_its_url(endpoint):
    assert urlsplit(endpoint.url).hostname == "127.0.0.1"
    client = SPARQLWrapper(endpoint.url, returnFormat=JSON)
    client.setQuery(QUERY)
    assert client.queryAndConvert()["results"]["bindings"] == ANSWER
    client.setMethod(POST)
    client.setReturnFormat(XML)
    assert client.queryAndConvert().getElementsByTagName("literal")[0].firstChild.data == 'é, "<b>"'
    client.setRequestMethod(POSTDIRECTLY)
    client.setReturnFormat(CSV)
    assert client.queryAndConvert().decode() == f'x,text,nothing\r\n{URI}Q1,"é, ""<b>""",\r\n'


@pytest.mark.skipif(not shutil.which("curl"), reason="no curl")
def test_curl(endpoint):
    command = ["curl", "-s", "--noproxy", "*", endpoint.url, "--data-urlencode", f"query={QUERY}"]
    answer = subprocess.check_output([*command, "-H", "Accept: text/tab-separated-values"], text=True)
    assert answer == f'?x\t?text\t?nothing\n<{URI}Q1>\t"é, \\"<b>\\""@fr\t\n'


@pytest.mark.parametrize(
    ("accept", "more", "media_type", "text"),
    [
        ("*/*", "", "application/sparql-results+xml", "<boolean>true</boolean>"),
        ("text/csv;q=0.5, application/sparql-results+json", "", "application/sparql-results+json", '"boolean":true'),
        ("text/html", "&format=json", "application/sparql-results+json", '"boolean":true'),
        ("image/png", "", "text/plain", "the formats are"),
    ],
)
def test_the_format_is_the_one_that_is_asked_for(endpoint, accept, more, media_type, text):
    _, got, body = ask(f"{endpoint.url}?query=ASK+%7B%7D{more}", Accept=accept)
    assert (got, text in body) == (media_type, True)


@pytest.mark.parametrize(
    ("data", "headers", "status", "reason"),
    [
        (b"query=SELECT", {}, 400, "line 1, column 7"),
        (urlencode({"query": "ASK { SERVICE <http://127.0.0.1:9/> {} }"}).encode(), {}, 400, "is not supported"),
        pytest.param(b"query=ASK" + b"{" * 10_000 + b"}" * 10_000, {}, 400, "nested more than", id="deep"),
        (b"update=CLEAR+ALL", {}, 400, "read-only"),
        (b"CLEAR ALL", {"Content_Type": "application/sparql-update"}, 400, "read-only"),
        (b"query=ASK{}&default-graph-uri=a:b", {}, 400, "one graph"),
        (b"query=%ff", {}, 400, "UTF-8"),
        (None, {}, 400, "give one query"),
        (b"ASK {}", {"Content_Type": "text/plain"}, 415, "application/sparql-query"),
        pytest.param(b"query=" + b"+" * 3_010_000, {}, 413, "longer than", id="long"),
        (b"query=ASK{}", {"Host": "elsewhere.example"}, 400, "host"),
    ],
)
def test_a_bad_request_gets_the_reason(endpoint, data, headers, status, reason):
    got, _, body = ask(endpoint.url, data, **headers)
    assert (got, reason in body) == (status, True), body
    assert bindings(endpoint) == ANSWER


def test_twenty_clients_get_their_own_answers(endpoint):
    def own(number):
        return bindings(endpoint, f"SELECT ({number} AS ?n) {{ wd:Q1 wikibase:sitelinks [] }}")[0]["n"]["value"]

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(own, range(40))) == list(map(str, range(40)))


def test_an_endless_query_holds_up_no_other_and_stops_when_its_client_leaves(endpoint):
    assert bindings(endpoint) == ANSWER
    before = {one: one.cpu_times().user for one in psutil.Process(endpoint.process.pid).children()}
    connection = http.client.HTTPConnection(urlsplit(endpoint.url).netloc)
    connection.request("POST", "/sparql", ENDLESS, {"Content-Type": "application/sparql-query"})
    until(lambda: any(one.cpu_times().user > seconds + 0.5 for one, seconds in before.items()))
    assert bindings(endpoint) == ANSWER
    connection.close()
    until(lambda: not all(one.is_running() for one in before))


def test_the_limits_of_time_and_memory_and_nothing_is_left_behind(graph_folder, tmp_path):
    doubling = " ".join(f"BIND(CONCAT(?s{step}, ?s{step}) AS ?s{step + 1})" for step in range(31))
    with serving(graph_folder, "--timeout", "1", env=os.environ | {"TMPDIR": str(tmp_path)}) as server:
        assert post(server, ENDLESS) == (
            500,
            "text/plain",
            "the query was stopped after 1 seconds, which is the server's --timeout.\n",
        )
        assert bindings(server) == ANSWER
        workers = psutil.Process(server.process.pid).children()
    assert not psutil.wait_procs(workers, timeout=30)[1]
    assert not list(tmp_path.iterdir())
    with serving(graph_folder, "--memory-mb", "500") as server:
        status, _, reason = post(server, f"SELECT (STRLEN(?s31) AS ?n) {{ VALUES ?s0 {{ 'a' 'b' }} {doubling} }}")
        assert (status, "lack of memory" in reason) == (500, True)
        assert bindings(server) == ANSWER


def test_it_goes_on_serving_its_release_when_another_becomes_the_newest(tmp_path):
    def publish(day, country):
        return build(tmp_path, source=write_dump(tmp_path / f"dump-{day}.json", [fact("Q1", P17=country)]))

    with serving(publish("20260901", "Q2").parent) as server:
        assert publish("20260908", "Q3").samefile(tmp_path / "published/latest")
        for worker in psutil.Process(server.process.pid).children():
            worker.kill()
            until(lambda worker=worker: not worker.is_running())
        assert bindings(server, "SELECT ?c { wd:Q1 wdt:P17 ?c }") == [{"c": {"type": "uri", "value": f"{URI}Q2"}}]
