"""A query is answered rightly, or refused by name. Its text never becomes SQL."""

import pytest

from sparql.comparing import bag, ours
from support.builds import build
from wikidata_parquet import UserError, open_release

LABELS = 'SERVICE wikibase:label { bd:serviceParam wikibase:language "de,en" }'


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("", "the query is empty"),
        (
            "SELECT ?x {\n  ?x wdt:P31 }",
            r"line 2, column 14: syntax error, '}' is not expected here.\n +\?x wdt:P31 }\n {15}\^",
        ),
        ("SELECT ?x { ?x wdt:P31 wd:Q5", "ends too soon"),
        ("SELECT ?x { ?x wtd:P31 ?y }", "column 16: the prefix wtd: is not declared"),
        ('SELECT ?x { BIND("a\\d" AS ?x) }', r"\\d is no escape"),
        ("SELECT ?x { BIND('\0' AS ?x) }", "not text in UTF-8"),
        ("CONSTRUCT WHERE { ?s ?p ?o }", "CONSTRUCT is not supported"),
        ("DESCRIBE wd:Q1", "DESCRIBE is not supported"),
        ("INSERT DATA { wd:Q1 wdt:P31 wd:Q2 }", "INSERT is not supported. A release is read-only"),
        ("LOAD <file:///etc/passwd>", "LOAD is not supported"),
        ("SELECT * FROM <file:///etc/passwd> { ?s ?p ?o }", "FROM is not supported"),
        ("SELECT * { GRAPH ?g { ?s ?p ?o } }", "GRAPH is not supported"),
        (
            "SELECT * { SERVICE SILENT <http://127.0.0.1:9/> { ?s ?p ?o } }",
            "SERVICE <http://127.0.0.1:9/> is not supported",
        ),
        ("SELECT * { OPTIONAL { SERVICE wikibase:mwapi { ?s ?p ?o } } }", "SERVICE wikibase:mwapi is not supported"),
        ("SELECT * { SERVICE bd:sample { ?s ?p ?o } }", "SERVICE bd:sample is not supported"),
        ("SELECT ?xLabel { SERVICE wikibase:label {} }", "needs `bd:serviceParam wikibase:language`"),
        ("SELECT * { ?x wdtn:P214 ?y }", "wdtn:P214 is not supported"),
        ("SELECT * { ?x p:P214/psn:P214 ?y }", "psn:P214 is not supported"),
        ("SELECT * { wdv:abc ?p ?o }", "wdv:abc is not supported"),
        ("SELECT * { BIND(IRI(CONCAT(STR(wds:), 'Q1-AB-0')) AS ?s) ?s ps:P17 ?c }", r"\?s is the computed IRI"),
        ("SELECT * { ?x owl:sameAs ?y }", "built without the table redirects"),
        ("SELECT (read_text('/etc/passwd') AS ?x) {}", "the function READ_TEXT is not supported"),
        ("SELECT (STRLEN('a', 'b') AS ?x) {}", "STRLEN does not take 2 arguments"),
        ("SELECT (REGEX('a', '(') AS ?x) {}", "the regular expression '\\(' is wrong"),
        ("SELECT ?x (COUNT(*) AS ?n) { ?x wdt:P17 ?y }", r"\?x is selected, but is neither grouped"),
        ("SELECT * { ?x wdt:P17 ?y FILTER(COUNT(?x) > 1) }", "can stand only in SELECT, HAVING and ORDER BY"),
        ("SELECT (MAX(COUNT(?x)) AS ?n) { ?x wdt:P17 ?y }", "cannot stand inside another"),
        ("SELECT * { VALUES (?x ?y) { (1) } }", "a value for each of them"),
        ("SELECT * WITH { SELECT * { INCLUDE %a } } AS %a { INCLUDE %a }", "%a includes itself"),
        ("SELECT * { INCLUDE %a }", "INCLUDE %a has no subquery"),
        pytest.param("ASK " + "{" * 10_000 + "}" * 10_000, "nested more than 200 deep", id="deep groups"),
        pytest.param("ASK { FILTER(1" + "+1" * 10_000 + ") }", "nested more than 200 deep", id="a long sum"),
        pytest.param("ASK {" + "?a wdt:P17 ?b ." * 1000 + "}", "more than 300 patterns", id="many patterns"),
        pytest.param("ASK {}" + " " * 1_000_000, "longer than 1,000,000 bytes", id="long"),
    ],
)
def test_a_refusal_names_its_cause(graph, query, reason):
    with pytest.raises(UserError, match=reason):
        graph.sparql(query)


def test_large_queries_within_the_limits_run(graph):
    nested = "?name"
    for letter in "abcdefghijklmnopqrstuvwxyz" * 3:
        nested = (
            f'STRBEFORE(CONCAT(COALESCE({nested}), "-{letter}"@en), "-")'
            if letter < "h"
            else f'REPLACE({nested}, "#", "")'
        )
    assert graph.sparql(f'SELECT ({nested} AS ?same) {{ BIND("x"@en AS ?name) }}').rows() == [("x",)]
    ids = " ".join(f"wd:Q{number}" for number in range(1, 5000))
    query = "SELECT * {{ {} ?x wdt:P17 ?y }}"
    assert bag(ours(graph, query.format(f"VALUES ?x {{ {ids} }}"))) == bag(
        ours(graph, query.format("?x wikibase:sitelinks []."))
    )


@pytest.mark.parametrize("text", ["'); COPY (SELECT 1) TO 'x'; --", "{0} {1} {claims} $1 ? %s \\", "step0 e'\\' '' \n"])
def test_text_stays_text_wherever_it_stands(graph, text):
    quoted = '"""' + text.replace("\\", "\\\\") + '"""'
    iri = "<a:');--'>"
    query = f"""
        SELECT ?select (GROUP_CONCAT(?v; SEPARATOR={quoted}) AS ?joined) {{
            VALUES ?v {{ {quoted} {quoted} }} BIND(STRAFTER(CONCAT("x", {quoted}), "x") AS ?select)
            OPTIONAL {{ ?x wdt:P214 {quoted}; rdfs:label {quoted}@en FILTER(LANG(?v) = {quoted}) }}
            OPTIONAL {{ ?x {iri} {quoted}^^{iri} }}
            OPTIONAL {{ ?page schema:inLanguage {quoted}; schema:isPartOf {iri} }}
            SERVICE wikibase:label {{ bd:serviceParam wikibase:language {quoted}. ?v rdfs:label ?label }}
        }} GROUP BY ?select
    """
    assert graph.sparql(query).rows() == [(text, text * 3)]


@pytest.fixture(scope="module")
def partial(graph_dump, tmp_path_factory):
    settings = {"tables": "labels,links,entities,claims", "languages": "en", "sites": "enwiki"}
    return open_release(build(tmp_path_factory.mktemp("partial"), source=graph_dump, **settings))


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("?x schema:description ?d", "without the table descriptions"),
        (f"?x wdt:P17 [] {LABELS}", "without the table aliases"),
        ("wd:Q1 ?p ?o", "without the table descriptions"),
        ("?x dct:language ?l", "without the table lexemes"),
        ("wd:L1 wdt:P17 ?l", "without the table lexeme_claims"),
        ('?x rdfs:label ?l FILTER(LANG(?l) = "de")', "no language 'de'. It was built with only en, mul"),
        ("?page schema:isPartOf <https://no.wikipedia.org/>", "no site 'https://no.wikipedia.org/'"),
    ],
)
def test_what_a_release_lacks_is_an_error_and_no_empty_answer(partial, pattern, reason):
    with pytest.raises(UserError, match=reason):
        partial.sparql(f"SELECT ?x ?xAltLabel {{ {pattern} }}")


def test_a_partial_release_answers_from_what_it_has(partial, graph, caplog):
    query = """SELECT * {
        ?page schema:about ?x; schema:isPartOf <https://en.wikipedia.org/> . ?x rdfs:label ?l FILTER(LANG(?l) = "en")
    }"""
    assert bag(ours(partial, query)) == bag(ours(graph, query)) != {}
    assert len(partial.sparql(f"SELECT ?xLabel {{ ?x wdt:P17 [] {LABELS.replace('de', 'fr')} }}"))
    assert "was built without fr" in caplog.text
