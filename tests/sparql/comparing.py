"""Brings the terms of two engines to one spelling."""

import re
from collections import Counter

import pyoxigraph as ox

from support.to_rdf import PREFIXES

_NUMBERS = {PREFIXES["xsd"] + name for name in ("integer", "decimal", "double")}
_FREE_NAMES = r"(http://www\.wikidata\.org/(?:value|\.well-known/genid)/)\w+"


def comparable(term, with_free_names=True):
    if term is None:
        return None
    text = term.value if with_free_names else re.sub(_FREE_NAMES, r"\1", term.value)
    if not isinstance(term, ox.Literal):
        return f"<{text}>"
    if term.datatype.value in _NUMBERS:
        text = f"{float(text) + 0:.11g}"
    elif term.datatype.value.endswith("wktLiteral"):
        text = re.sub(r"(?<=[( ])[-+.\deE]+", lambda found: f"{float(found[0]):.11g}", text)
    return f'"{text}"{term.language or term.datatype.value.rpartition("#")[2]}'


def rows_of(result, with_free_names=True):
    if isinstance(result, ox.QueryBoolean):
        return bool(result)
    names = sorted(variable.value for variable in result.variables)
    return [tuple((name, comparable(row[name], with_free_names)) for name in names) for row in result]


def ours(release, query, form="json", **options):
    text = b"".join(release.iter_sparql_results(query, form, **options))
    return ox.parse_query_results(text, getattr(ox.QueryResultsFormat, form.upper()))


def bag(result, with_free_names=True):
    rows = rows_of(result, with_free_names)
    return rows if isinstance(rows, bool) else Counter(rows)


def store_of(ntriples):
    store = ox.Store()
    store.load(ntriples, ox.RdfFormat.N_TRIPLES)
    return store
