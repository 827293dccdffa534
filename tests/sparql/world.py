"""A small made-up graph with every kind of value, with cycles, and with both sets and lexemes."""

import hashlib
import json
import random

from support.dumps import URI, by_property, item, statement, term
from support.lexemes import form, lexeme, sense

GREGORIAN, JULIAN = URI + "Q1985727", URI + "Q1985786"
DATATYPES = {
    "P31": "wikibase-item",
    "P279": "wikibase-item",
    "P17": "wikibase-item",
    "P18": "commonsMedia",
    "P214": "external-id",
    "P569": "time",
    "P625": "globe-coordinate",
    "P856": "url",
    "P1082": "quantity",
    "P1448": "monolingualtext",
    "P2048": "quantity",
    "P3896": "geo-shape",
}
ITEMS = [f"Q{number}" for number in range(1, 15)]
WORDS = ["Alder", "birch tree", "Élan", 'a "quote", <b> & a \\', "it's 100%", "松", "two\nlines", "=1+1"]
TIMES = [
    ("+1952-03-11", 11, GREGORIAN),
    ("+1952-03-00", 10, GREGORIAN),
    ("+1900-02-31", 11, GREGORIAN),
    ("+2001-05-11", 9, GREGORIAN),
    ("+1700-02-29", 11, JULIAN),
    ("-0044-03-15", 11, JULIAN),
    ("-0753-00-00", 9, JULIAN),
    ("+1900-00-00", 7, GREGORIAN),
    ("-13798000000-00-00", 3, GREGORIAN),
]


def time(day, precision=11, calendar=GREGORIAN):
    fields = {"timezone": 0, "before": 0, "after": 0, "precision": precision, "calendarmodel": calendar}
    return {"time": f"{day}T00:00:00Z", **fields}


def place(latitude, longitude, globe="Q2"):
    return {"latitude": latitude, "longitude": longitude, "altitude": None, "precision": 0.001, "globe": URI + globe}


def snak(property_, value):
    datatype = DATATYPES[property_]
    if value in ("somevalue", "novalue"):
        return {"snaktype": value, "property": property_, "datatype": datatype}
    kinds = {"time": "time", "quantity": "quantity", "monolingualtext": "monolingualtext"}
    kind = (kinds | {"wikibase-item": "wikibase-entityid", "globe-coordinate": "globecoordinate"}).get(
        datatype, "string"
    )
    if datatype == "wikibase-item":
        value = {"entity-type": "item", "numeric-id": int(value[1:]), "id": value}
    return {
        "snaktype": "value",
        "property": property_,
        "datavalue": {"value": value, "type": kind},
        "datatype": datatype,
    }


def numbered(entity):
    """Gives each statement an id of its own."""
    for holder in (entity, *entity.get("forms", ()), *entity.get("senses", ())):
        for number, one in enumerate(one for some in holder["claims"].values() for one in some):
            one["id"] = f"{holder['id']}$AB-{number}"
    return entity


def fact(id_, **values):
    return numbered(item(id_, *(statement(snak(name, value)) for name, value in values.items())))


def _random_snak(rng, property_):
    bounds = rng.choice([{}, {"lowerBound": "+0.5", "upperBound": "+200"}])
    values = {
        "P18": ["A b (c).jpg", "Ü+ß.png"],
        "P214": ["1", "02", "Q3", "x y"],
        "P569": [time(*one) for one in TIMES],
        "P625": [place(52.5, 13.25), place(-33, 151.125), place(0.5, -0.00001, "Q405")],
        "P856": [
            "https://example.org/a|b",
            "https://example.org/%C3%BC",
            URI + "Q3",
            "https://en.wikipedia.org/wiki/Q1_(x)",
        ],
        "P1082": [{"amount": amount, "unit": "1"} for amount in ("+0", "+3", "+1200", "-2.5", "+0.1")],
        "P1448": [{"text": text, "language": language} for text in WORDS[:3] for language in ("en", "de")],
        "P2048": [
            {"amount": "+178", "unit": URI + unit, **bounds} for unit in ("Q174728", "Q11573", "Q11229", "Q4917")
        ],
        "P3896": ["Data:A b:ü.map"],
    }.get(property_, ITEMS)
    return snak(property_, rng.choice(["somevalue", "novalue"] if rng.random() < 0.12 else values))


def _random_statements(rng, count):
    def snaks():
        return by_property(
            [_random_snak(rng, name) for name in rng.sample(sorted(DATATYPES), 2)], lambda one: one["property"]
        )

    def reference():
        some = snaks() if rng.random() < 0.7 else {"P17": [snak("P17", "Q1")]}
        return {"hash": hashlib.sha1(json.dumps(some).encode()).hexdigest(), "snaks": some, "snaks-order": list(some)}

    for _ in range(count):
        more = {"qualifiers": (some := snaks()), "qualifiers-order": list(some)} if rng.random() < 0.5 else {}
        more |= {"references": [reference() for _ in range(rng.randint(1, 2))]} if rng.random() < 0.5 else {}
        main = _random_snak(rng, rng.choice([*DATATYPES, "P31", "P279", "P279", "P17", "P1082", "P569"]))
        yield statement(main, rng.choice(["normal"] * 5 + ["preferred", "deprecated"]), **more)


def _entities(rng):
    def some(choices):
        return rng.sample(choices, rng.randint(0, len(choices)))

    def named(id_, statements, **more):
        return item(
            id_,
            *statements,
            labels={code: term(code, rng.choice(WORDS)) for code in some(["en", "de", "de-ch", "mul"])},
            descriptions={code: term(code, rng.choice(WORDS)) for code in some(["en", "de"])},
            aliases={code: [term(code, text) for text in rng.sample(WORDS, 2)] for code in some(["en"])},
            lastrevid=rng.randrange(100),
            modified="2026-09-28T12:00:00Z",
            **more,
        )

    for id_ in ITEMS[:-1]:  # The last is only mentioned.
        statements = [*_random_statements(rng, 12), *[statement(snak("P31", "Q13442814"))] * (id_ in ITEMS[-4:])]
        sites = some(["enwiki", "nowiki", "commonswiki", "dewikisource"])
        links = {
            site: {"site": site, "title": f"{id_} ({rng.choice('xé?')})", "badges": some(["Q7"])} for site in sites
        }
        links |= {"enwiki": {"site": "enwiki", "title": "Shared", "badges": []}} if id_ in ITEMS[:2] else {}
        yield named(id_, statements, sitelinks=links)
    for id_, datatype in list(DATATYPES.items())[1:]:  # P31 is only used.
        yield named(id_, _random_statements(rng, 1), type="property", datatype=datatype)
    forms = [form("L1-F1", *_random_statements(rng, 2), features=["Q1", "Q2"], de="Bäume")]
    senses = [sense("L1-S1", *_random_statements(rng, 2), en="tree", de_x_Q1="Baum")]
    yield lexeme("L1", *_random_statements(rng, 3), forms=forms, senses=senses, de="Baum")
    yield lexeme("L10", en="run")


ENTITIES = [numbered(entity) for entity in _entities(random.Random(4))]
