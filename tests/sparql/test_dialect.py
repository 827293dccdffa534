"""What the Query Service adds to SPARQL, and what no other engine here can check."""

from datetime import date, datetime

import polars as pl
import pytest

from sparql.world import JULIAN, fact, numbered, place, snak, time
from support.builds import build
from support.dumps import URI, item, statement, term, write_dump
from wikidata_parquet import open_release


def texts(**by_language):
    return {code: term(code, text) for code, text in by_language.items()}


ENTITIES = [
    fact("Q1", P625=place(52.52, 13.405), P17="Q20", P569=time("+1952-03-11"), P1082={"amount": "+100.1", "unit": "1"}),
    fact("Q2", P625=place(52.39, 13.065), P17="Q21", P569=time("-0044-03-15", calendar=JULIAN), P214="Q20"),
    fact("Q3", P625=place(48.857, 2.352), P17="Q99", P569="somevalue"),
    fact("Q4", P625=place(52.52, 13.405, "Q405")),
    fact("Q5", P625=place(-17, 179.5), P2048={"amount": "+178", "unit": URI + "Q174728"}),
    fact("Q6", P625=place(-17, -179.5), P279="Q7"),
    fact("Q7", P279="Q6", P569=time("-13798000000-00-00", 3)),
    item("Q20", labels=texts(en="Germany", de="Deutschland"), descriptions=texts(en="a country"))
    | {"aliases": {"en": [term("en", "FRG"), term("en", "DE")]}},
    item("Q21", labels=texts(mul="Monaco")),
    numbered(item("Q30", statement(snak("P17", "Q20")), statement(snak("P17", "Q20")))),
]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    root = tmp_path_factory.mktemp("dialect")
    return open_release(build(root, source=write_dump(root / "dialect.json", ENTITIES)))


@pytest.fixture
def rows(release):
    return lambda query, **options: release.sparql(query, **options).rows()


def labels(languages="en", patterns=""):
    return f'SERVICE wikibase:label {{ bd:serviceParam wikibase:language "{languages}". {patterns} }}'


def test_the_label_service_takes_the_first_language_then_mul_then_the_id(rows):
    query = (
        "SELECT ?cLabel ?cDescription ?cAltLabel {{ VALUES ?x {{ wd:Q1 wd:Q2 wd:Q3 }} ?x wdt:P17 ?c {} }} ORDER BY ?x"
    )
    others = [("Monaco", None, None), ("Q99", None, None)]
    assert rows(query.format(labels("fr, de,en"))) == [("Deutschland", "a country", "DE, FRG"), *others]
    assert rows(query.format(labels("[AUTO_LANGUAGE]")), languages="de") == [("Deutschland", None, None), *others]
    assert rows(query.format(labels("[AUTO_LANGUAGE]")))[0][0] == "Germany"


def test_the_label_of_a_literal_is_its_text_and_a_bound_variable_stays(rows):
    assert rows(f"SELECT ?vLabel {{ wd:Q2 wdt:P214 ?v {labels()} }}") == [("Q20",)]
    assert rows(f'SELECT ?cLabel {{ wd:Q1 wdt:P17 ?c BIND("mine" AS ?cLabel) {labels()} }}') == [("mine",)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            f"SELECT ?cLabel (COUNT(*) AS ?n) {{ ?x wdt:P17 ?c {labels()} }} GROUP BY ?cLabel ORDER BY DESC(?n)",
            ("Germany", 2),
        ),
        (
            f"SELECT ?cLabel (COUNT(*) AS ?n) {{ ?x wdt:P17 ?c {labels()} }} GROUP BY ?c ?cLabel ORDER BY ?cLabel",
            ("Germany", 2),
        ),
        (f"SELECT DISTINCT ?cLabel {{ ?x wdt:P17 ?c {labels()} }} ORDER BY ?cLabel LIMIT 1 OFFSET 1", ("Monaco",)),
        (f"SELECT ?x {{ ?x wdt:P17 ?c {labels('en', '?c rdfs:label ?name')} FILTER(STRSTARTS(?name, 'M')) }}", ("Q2",)),
        (f"SELECT ?n {{ wd:Q1 wdt:P17 ?c {labels('en', '?c rdfs:label ?name')} BIND(STRLEN(?name) AS ?n) }}", (7,)),
        (f"SELECT ?cLabel {{ wd:Q1 wdt:P17 ?c OPTIONAL {{ {labels()} }} }}", ("Germany",)),
        (f"SELECT ?name {{ {labels('de', 'wd:Q20 rdfs:label ?name')} }}", ("Deutschland",)),
    ],
)
def test_labels_can_be_grouped_sorted_filtered_and_computed_with(rows, query, expected):
    assert rows(query)[0] == expected


def test_named_subqueries_hints_and_lenient_aggregates(rows):
    query = """
        PREFIX wd: <http://www.wikidata.org/entity/>
        select ?c (sample(?x) as ?x) (group_concat(distinct ?number; separator="|") as ?all) (count(?number) as ?n)
        with { select * { include %first optional { ?x wdt:P214 ?number } } } as %second
        with { select ?x ?c { hint:Query hint:optimizer "None". ?x wdt:P17 ?c. hint:Prior hint:gearing 1 } } as %first
        where { include %second } group by ?c having (?n > 0)
    """
    assert rows(query) == [("Q21", "Q2", "Q20", 1)]


def test_the_order_of_a_subquery_is_kept(rows):
    inner = "{ SELECT ?x { ?x wdt:P625 [] } ORDER BY DESC(?x) LIMIT 3 }"
    assert rows(f"SELECT ?x {{ {inner} ?x wdt:P625 ?place }}") == [("Q6",), ("Q5",), ("Q4",)]
    assert rows(f'SELECT (GROUP_CONCAT(DISTINCT STRAFTER(STR(?x), "Q")) AS ?all) {{ {inner} }}') == [("6 5 4",)]


def around(center, radius):
    parameters = f"wikibase:center {center}; wikibase:radius {radius}; wikibase:distance ?km"
    return f"SERVICE wikibase:around {{ ?x wdt:P625 ?place . bd:serviceParam {parameters} }}"


def test_a_search_around_a_point_is_in_kilometres_and_on_earth(rows):
    near = [("Q1", 0), ("Q2", pytest.approx(27.2, abs=0.05))]
    assert rows(f"SELECT ?x ?km {{ {around('?berlin', repr('30'))} wd:Q1 wdt:P625 ?berlin }} ORDER BY ?km") == near
    center = '"Point(13.405 52.52)"^^geo:wktLiteral'
    assert rows(f"SELECT ?x ?km {{ {around(center, 900)} }} ORDER BY ?km") == [
        *near,
        ("Q3", pytest.approx(877.5, abs=0.5)),
    ]
    assert rows(f"SELECT ?x {{ {around(center, 27)} }}") == [("Q1",)]


@pytest.mark.parametrize(
    ("corners", "expected"),
    [
        ("wikibase:cornerSouthWest {(13, 52)}; wikibase:cornerNorthEast {(14, 53)}", "Q1 Q2"),
        ("wikibase:cornerWest {(13.2, 53)}; wikibase:cornerEast {(14, 52)}", "Q1"),
        ("wikibase:cornerSouthWest {(179, -18)}; wikibase:cornerNorthEast {(-179, -16)}", "Q5 Q6"),
        ("wikibase:cornerSouthWest {(13, 52)}; wikibase:cornerNorthEast {(14, 53)}; wikibase:globe wd:Q405", "Q4"),
    ],
)
def test_a_search_in_a_box(rows, corners, expected):
    corners = corners.replace("{(", '"Point(').replace(", ", " ").replace(")}", ')"^^geo:wktLiteral')
    query = f"SELECT ?x {{ SERVICE wikibase:box {{ ?x wdt:P625 ?place . bd:serviceParam {corners} }} }} ORDER BY ?x"
    assert rows(query) == [(id_,) for id_ in expected.split()]


def moment(text):
    return f'"{text}"^^xsd:dateTime'


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (f"{moment('2001-05-11')} - {moment('+1952-03-11T00:00:00Z')}", (date(2001, 5, 11) - date(1952, 3, 11)).days),
        (f"{moment('2000-01-01T12:00:00+06:00')} - {moment('2000-00-00')}", 0.25),
        (f"{moment('0001-01-01')} - {moment('-0001-01-01')}", 365 + 366),
        (f"{moment('0000-01-01')} - {moment('-4000000000-01-01')}", 146097 * 10**7),
        (
            f"{moment('-0100-01-01')} < {moment('-0044-03-15')} && {moment('9999-12-31')} < {moment('10000-01-01')}",
            True,
        ),
        (f'{moment("2020-01-31")} + "P1M"^^xsd:duration', date(2020, 2, 29)),
        (f'{moment("2020-03-01")} - "P1DT1H"^^xsd:duration', datetime(2020, 2, 28, 23)),
        (f'{moment("2020-03-01")} = "2020-03-01"^^xsd:date', True),
        (f"YEAR({moment('-13798000000-01-01')})", -13798000000),
        (f"STR(xsd:date({moment('1900-02-31T10:00:00Z')}))", "1900-02-28"),
        (f"{moment('2020-13-01')} < NOW()", None),
        (f"NOW() > {moment('2026-01-01')}", True),
        ("STR(0.1 + 0.2)", "0.3"),
        ("STR(100.1 - 100)", "0.1"),
        ("STR(1e21 * 10)", "10000000000000000000000"),
        ("STR(1 / 8000000)", "0.000000125"),
        ("4000000000 * 4000000000", None),
        ("1.5 < 10000000000000000000000", True),
        ('"[AUTO_LANGUAGE]"', "en"),
        ("STR(1e0 / 0)", "INF"),
        ("0e0 / 0 = 0e0 / 0", False),
        ("ROUND(-2.5) + ROUND(2.5)", 1),
        ("3-1", 2),
        ('sameTerm("+05"^^xsd:int, 5)', True),
        ('STRDT("1.50", xsd:decimal)', 1.5),
        ('STRLANG("a", "EN") = "a"@en', True),
        ('REGEX("price: 12", "(?<=: )\\\\d+(?!,)")', True),
        ('REPLACE("aab", "(a)\\\\1", "$1\\\\$\\\\\\\\")', "a$\\b"),
        ('REPLACE("a.b", ".", "$0", "q")', "a.b"),
        ('REGEX("É", CONCAT("\\\\p{Lu}", ""))', True),
        ('REGEX("a", CONCAT("(", ""))', None),
        ('CONCAT(UCASE("ß"), LCASE("ΦΩΣ"), "\\u00e9\\uD83D\\uDE00")', "SSφωςé😀"),
        ('SUBSTR("abc", 0, 2)', "a"),
        ('STRLEN(SHA512("a"))', 128),
        ('wikibase:decodeUri("Z%C3%BCrich")', "Zürich"),
        ('IRI(CONCAT(STR(wd:), "Q5")) = wd:Q5', True),
        ('IRI("/relative")', None),
        ('geof:latitude("Point(2 -3.5)"^^geo:wktLiteral)', -3.5),
        ('geof:distance("Point(0 0)"^^geo:wktLiteral, "Point(90 0)"^^geo:wktLiteral)', pytest.approx(10007.5, abs=0.1)),
        (f'geof:distance("<{URI}Q405> Point(0 0)"^^geo:wktLiteral, "Point(90 0)"^^geo:wktLiteral)', None),
    ],
)
def test_the_value_of_an_expression(rows, expression, expected):
    assert rows(f"SELECT ({expression} AS ?value) {{}}") == [(expected,)]


def test_dates_of_statements_are_gregorian_and_can_be_subtracted(rows):
    query = """
        SELECT (STR(?then) AS ?text) (FLOOR((?now - ?then) / 365.2425) AS ?years)
        { wd:Q2 wdt:P569 ?then . wd:Q1 wdt:P569 ?now }
    """
    assert rows(query) == [("-0043-03-13T00:00:00Z", 1994)]
    assert rows("SELECT ?x { ?x wdt:P569 ?day FILTER(!wikibase:isSomeValue(?day)) } ORDER BY ?day") == [
        ("Q7",),
        ("Q2",),
        ("Q1",),
    ]


def test_paths_end_at_cycles_and_a_triple_counts_once(rows):
    assert rows("SELECT ?x { wd:Q6 wdt:P279+ ?x } ORDER BY ?x") == [("Q6",), ("Q7",)]
    assert rows("SELECT ?x { ?x wdt:P279+ ?x } ORDER BY ?x") == [("Q6",), ("Q7",)]
    assert rows("SELECT ?x { wd:Q404 wdt:P279* ?x }") == [("Q404",)]
    assert rows("SELECT ?y { ?x wdt:P279* ?y FILTER(?x = wd:Q20) }") == [("Q20",)]
    assert rows("ASK { ?x wdt:P279? ?y FILTER(STR(?x) = 'Monaco') }") == [(True,)]
    assert rows("SELECT ?x { ?x !(wdt:P31|ps:P17) wd:Q21 }") == [("Q2",)]
    assert rows("SELECT (COUNT(*) AS ?n) { { wd:Q30 wdt:P17 ?c } UNION { wd:Q30 p:P17/ps:P17 ?c } }") == [(3,)]


def test_a_statement_is_found_by_its_iri_and_shows_it(rows):
    assert rows("SELECT ?s ?c { VALUES ?s { wds:Q30-AB-1 wds:Q30-none } ?s ps:P17 ?c }") == [
        (f"{URI}statement/Q30-AB-1", "Q20")
    ]
    assert rows('SELECT (MAX(STRAFTER(STR(?s), "-")) AS ?last) { wd:Q30 p:P17 ?s }') == [("AB-1",)]
    assert rows("SELECT (COUNT(*) AS ?n) { wd:Q30 p:P17 ?s FILTER(IRI(STR(?s)) = ?s) }") == [(2,)]


def test_a_value_node_can_be_compared_with_its_iri(rows):
    ((node,),) = rows("SELECT ?node { wd:Q1 p:P569/psv:P569 ?node }")
    assert rows(f"SELECT ?x {{ ?x p:P569/psv:P569 ?node FILTER(?node = <{node}>) }}") == [("Q1",)]


def test_columns_are_typed_and_an_unknown_value_is_counted(release, caplog):
    frame = release.sparql("""
        SELECT ?x ?day ?people ?place ?metres (1 AS ?one) (true AS ?yes) ?nothing {
            VALUES ?x { wd:Q1 wd:Q3 } ?x wdt:P569 ?day; wdt:P625 ?place OPTIONAL { ?x wdt:P1082 ?people }
            wd:Q5 p:P2048/psn:P2048/wikibase:quantityAmount ?metres
        } ORDER BY ?x
    """)
    assert frame.row(0) == (
        "Q1",
        date(1952, 3, 11),
        100.1,
        {"longitude": 13.405, "latitude": 52.52},
        1.78,
        1,
        True,
        None,
    )
    assert frame["day"][1] is None
    assert "?day that are empty because the value is unknown: 1" in caplog.text


def test_a_column_that_no_type_can_hold_is_text(release):
    frame = release.sparql("SELECT ?day ?place { wd:Q7 wdt:P569 ?day . wd:Q4 wdt:P625 ?place }")
    assert frame.rows() == [("-13798000000-01-01T00:00:00Z", f"<{URI}Q405> Point(13.405 52.52)")]
    assert release.sparql("SELECT ?x ?day { ?x wdt:P569 ?day FILTER(false) }").schema == {
        "x": pl.String,
        "day": pl.Date,
    }
