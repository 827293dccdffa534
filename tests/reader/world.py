"""A small made-up Wikidata in the form of a current dump, with a case for each rule of the reader."""

from support.dumps import URI, item, item_snak, snak, statement, term


def full(id_, *statements, labels=None, sites=(), **more):
    texts = {"en": f"label of {id_}"} if labels is None else labels
    fields = {
        "labels": {language: term(language, text) for language, text in texts.items()},
        "descriptions": {},
        "aliases": {},
        "sitelinks": {site: {"site": site, "title": f"{id_} on {site}", "badges": []} for site in sites},
    }
    entity = item(id_, *statements, **fields | more)
    if id_.startswith("P"):
        del entity["sitelinks"]
        entity |= {"type": "property", "datatype": "wikibase-item"}
    return entity


def says(property_, id_, rank="normal", **more):
    return statement(item_snak(property_, id_), rank, **more)


def population(amount, rank="normal", **more):
    return statement(snak("P1082", "quantity", {"amount": amount, "unit": "1"}), rank, **more)


def moment(property_, text, precision):
    time = {"time": f"{text}T00:00:00Z", "timezone": 0, "before": 0, "after": 0, "precision": precision}
    return snak(property_, "time", time | {"calendarmodel": URI + "Q1985727"})


def place(latitude, longitude, precision):
    value = {"latitude": latitude, "longitude": longitude, "altitude": None, "precision": precision}
    return statement(snak("P625", "globecoordinate", value | {"globe": URI + "Q2"}))


def as_of(year):
    return {"qualifiers": {"P585": [moment("P585", f"+{year}-00-00", 9)]}, "qualifiers-order": ["P585"]}


def entity_value(kind, id_, **more):
    return statement(snak("P1343", "wikibase-entityid", {"entity-type": kind, "id": id_, **more}))


CITED = {"hash": "ab", "snaks": {"P248": [item_snak("P248", "Q900")]}, "snaks-order": ["P248"]}
HEIGHT = {"amount": "+1.960", "unit": URI + "Q11573", "upperBound": "+1.970", "lowerBound": "+1.950"}

ENTITIES = [
    full(
        "Q42",
        says("P31", "Q5", references=[CITED, CITED]),
        says("P19", "Q350"),
        statement(moment("P569", "+1952-03-11", 11)),
        statement(snak("P2048", "quantity", HEIGHT)),
        statement(snak("P1477", "monolingualtext", {"text": "Douglas Noël Adams", "language": "en"})),
        statement({"snaktype": "novalue", "property": "P40", "datatype": "wikibase-item"}),
        entity_value("property", "P31", **{"numeric-id": 31}),
        entity_value("lexeme", "L7", **{"numeric-id": 7}),
        entity_value("form", "L7-F1"),
        entity_value("sense", "L7-S2"),
        entity_value("entity-schema", "E10"),
        statement(snak("P1343", "shape-of-the-future", {"a": [1, None]})),
        labels={"mul": "Douglas Adams", "ru": "Дуглас Адамс"},
        descriptions={"en": term("en", "writer")},
        aliases={"en": [term("en", "Noël"), term("en", "DNA")], "fr": [term("fr", "Adams")]},
        sites=["enwiki", "dewiki"],
        pageid=138,
        ns=0,
        title="Q42",
        lastrevid=2**32,
        modified="2026-09-28T12:00:00Z",
    ),
    full("Q5", labels={"en": "human", "de": "Mensch"}),
    # Classes: big city and capital are kinds of city and of each other, and a ruin is no longer one.
    full("Q515", labels={"en": "city", "de": "Stadt"}),
    full("Q1549591", says("P279", "Q515"), says("P279", "Q5119"), labels={"en": "big city"}),
    full("Q5119", says("P279", "Q1549591"), labels={"en": "capital"}),
    full("Q109607", says("P279", "Q515", "deprecated"), labels={"en": "ruin"}),
    full("Q13442814", says("P279", "Q191067")),
    full("Q191067"),
    full(
        "Q64",
        says("P31", "Q5119"),
        says("P17", "Q183"),
        population("+3400000", **as_of(2010)),
        population("+3800000", "preferred", **as_of(2024)),
        place(52.516666666667, 13, 1 / 3600),
        labels={"en": "Berlin", "de": "Berlin"},
        sites=["enwiki", "dewiki"],
    ),
    full(
        "Q1726",
        says("P31", "Q1549591"),
        says("P17", "Q183"),
        population("+1500000"),
        place(48.1375, 11.575, None),
        labels={"en": "Munich", "de": "München", "fr": "Munich (fr)"},
        sites=["dewiki"],
    ),
    full(
        "Q350",
        says("P31", "Q6256", "preferred"),
        says("P31", "Q515"),
        says("P17", "Q145"),
        says("P17", "Q183", "deprecated"),
        labels={"en": "Cambridge"},
        sites=["enwiki"],
    ),
    full("Q43332", says("P31", "Q109607"), says("P31", "Q515", "deprecated"), labels={"it": "Pompei"}),
    full("Q77", statement(snak("P31", "string", "Q515")), statement(snak("P353", "string", "p53"))),
    full("Q79", labels={"de-ch": "Strasse", "de": "Straße", "fr": "rue", "mul": "via", "en": "street"}),
    full("Q80", labels={"en": 'a "tab"\there, a\nnewline and a \\'}),
    full("Q183", labels={"en": "Germany", "de": "Deutschland"}),
    full("Q900", says("P31", "Q13442814"), says("P921", "Q64"), labels={"en": "On Berlin"}),
    full("P31", labels={"en": "instance of"}),
    full("P53", labels={"en": "noble family"}),
]
BY_ID = {entity["id"]: entity for entity in ENTITIES}
