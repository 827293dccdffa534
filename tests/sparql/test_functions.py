"""No term makes a function fail the query: what it cannot take is an error of that row alone."""

import inspect
import json
import random

import pytest

from wikidata_parquet.reader.sparql.compiler.functions import BY_CHANCE, all_functions

FUNCTIONS = {name: one for name, one in all_functions(None, "").items() if name not in (*BY_CHANCE, "NOW")}
TERMS = [
    *(
        "wd:Q1",
        "<a:b>",
        '""',
        '"("',
        '"1.5"',
        '"i"',
        '"é"@fr',
        "0",
        "-7",
        "99999999999999999999",
        "-2.5",
        "1e300",
        "true",
    ),
    *('"NaN"^^xsd:double', '"INF"^^xsd:double', '"x"^^xsd:integer', '"P1D"^^xsd:duration', '"2020-02-29"^^xsd:date'),
    *('"-99999999999-01-01"^^xsd:dateTime', '"1952-03-11T10:00:00Z"^^xsd:dateTime', '"Point(1e999 2)"^^geo:wktLiteral'),
    '"Point(1 2)"^^geo:wktLiteral',
]
INFIX = {"=", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "&&", "||"}


def written(name, arguments):
    if name in INFIX:
        return f"({arguments[0]} {name} {arguments[1]})"
    return f"({arguments[0]} IN ({arguments[1]}))" if name == "IN" else f"{name}({', '.join(arguments)})"


def argument_count(function):
    parameters = inspect.signature(function).parameters.values()
    return sum(2 if one.kind is one.VAR_POSITIONAL else one.default is one.empty for one in parameters)


def bindings(release, query):
    return json.loads(b"".join(release.iter_sparql_results(query)))["results"]["bindings"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_term_gives_the_same_whether_its_kind_is_known_before_the_run_or_not(graph, name):
    rng, count = random.Random(name), argument_count(FUNCTIONS[name])
    rows = [[rng.choice(TERMS) for _ in range(count)] for _ in range(8)] + [[term] * count for term in TERMS]
    if name in ("REGEX", "REPLACE"):  # A wrong pattern is refused if it is written out.
        rows = [row for row in rows if row[1] != '"("']
    variables = [f"?v{number}" for number in range(count)]
    table = " ".join(f"({number} {' '.join(row)})" for number, row in enumerate([*rows, ["UNDEF"] * count]))
    values = f"VALUES (?n {' '.join(variables)}) {{ {table} }}"
    at_run_time = bindings(graph, f"SELECT ({written(name, variables)} AS ?r) {{ {values} }} ORDER BY ?n")

    columns = " ".join(f"({written(name, row)} AS ?r{number})" for number, row in enumerate(rows))
    (known_before,) = bindings(graph, f"SELECT {columns} {{}}")
    for number, row in enumerate(rows):
        assert known_before.get(f"r{number}") == at_run_time[number].get("r"), row
