"""The built-in sample: a small, made-up dump with every kind of entity and of value.

A few ids and names are those of real entities, so that the tables look familiar. Nothing in it is a fact.
"""

import bz2
import hashlib
import json
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

NAME = "sample.json.bz2"

Json = dict[str, Any]

_URI = "http://www.wikidata.org/entity/"
_NOTICE = "made-up sample data"
_GENERATED = 300
_PROPERTIES = {
    "P17": ("country", "wikibase-item"),
    "P19": ("place of birth", "wikibase-item"),
    "P31": ("instance of", "wikibase-item"),
    "P40": ("child", "wikibase-item"),
    "P50": ("author", "wikibase-item"),
    "P279": ("subclass of", "wikibase-item"),
    "P356": ("DOI", "external-id"),
    "P569": ("date of birth", "time"),
    "P571": ("inception", "time"),
    "P585": ("point in time", "time"),
    "P625": ("coordinate location", "globe-coordinate"),
    "P854": ("reference URL", "url"),
    "P1082": ("population", "quantity"),
    "P1476": ("title", "monolingualtext"),
    "P2048": ("height", "quantity"),
    "P5137": ("item for this sense", "wikibase-item"),
    "P5972": ("translation", "wikibase-sense"),
}
_ENGLISH, _GERMAN, _NOUN, _VERB = "Q1860", "Q188", "Q1084", "Q24905"
_SINGULAR, _PLURAL, _PRESENT, _PAST = "Q110786", "Q146786", "Q192613", "Q1994301"
_GRAMMAR = {
    _ENGLISH: "English",
    _GERMAN: "German",
    _NOUN: "noun",
    _VERB: "verb",
    _SINGULAR: "singular",
    _PLURAL: "plural",
    _PRESENT: "present tense",
    _PAST: "past tense",
}
_LANGUAGE_ITEMS = {"en": _ENGLISH, "de": _GERMAN}
_PAGES = {"Q": (0, ""), "P": (120, "Property:"), "L": (146, "Lexeme:")}  # namespaces, and what titles start with


def sample_dump() -> bytes:
    """The dump's bytes, the same each time. A bzip2 stream for every few lines lets it be cut into chunks."""
    lines = ",\n".join(json.dumps(entity, separators=(",", ":")) for entity in sample_entities())
    text = f"[\n{lines}\n]\n".encode()
    return b"".join(bz2.compress(text[start : start + 20_000]) for start in range(0, len(text), 20_000))


def sample_entities() -> Iterator[Json]:
    yield from _familiar()
    for id_, (label, datatype) in _PROPERTIES.items():
        yield _entity(id_, {"en": label}) | {"type": "property", "datatype": datatype}
    for number in range(_GENERATED):
        yield (_article if number % 3 == 0 else _town)(number, f"Q{900_000_000 + number}")
    for id_, label in _GRAMMAR.items():
        yield _entity(id_, {"en": label})
    yield from _words()


def _familiar() -> Iterator[Json]:
    source = [_snak("P854", "string", "https://example.org/made-up")]
    yield _entity(
        "Q42",
        {"mul": "Douglas Adams", "ru": "Дуглас Адамс"},
        _statement(_item("P31", "Q5")),
        _statement(_time("P569", "+1952-03-11", 11), reference=source),
        _statement(_quantity("P2048", "+1.96", f"{_URI}Q11573", lowerBound="+1.95", upperBound="+1.97")),
        _statement(_snak("P19", "somevalue")),
        _statement(_snak("P40", "novalue"), rank="deprecated"),
        aliases={"en": ["Douglas Noël Adams", "DNA"]},
        links={"enwiki": "Douglas Adams", "frwiki": "Douglas Adams"},
    )
    yield _entity(
        "Q64",
        {"en": "Berlin", "de": "Berlin", "fr": "Berlin", "no": "Berlin", "nan": "Berlin", "ja": "ベルリン"},
        _statement(_item("P31", "Q515")),
        _statement(_item("P17", "Q183")),
        _statement(_coordinate(52.516666666666666, 13.383333333333333), reference=source),
        _statement(_quantity("P1082", "+3700000"), rank="preferred", qualifier=_time("P585", "+2020-00-00", 9)),
        _statement(_quantity("P1082", "+3400000"), qualifier=_time("P585", "+1990-12-00", 10)),
        links={"enwiki": "Berlin", "dewiki": "Berlin", "zh_min_nanwiki": "Berlin"},
    )
    yield _entity(
        "Q1",
        {"en": "universe", "fr": "univers", "de": "Universum"},
        _statement(_time("P571", "-13798000000-00-00", 3)),
        _statement(_time("P585", "the beginning", 0)),  # no date, so it is kept whole as `unparsed`
    )
    yield _entity("Q2", {"en": "Earth", "fr": "Terre", "de": "Erde", "no": "jorden", "nan": "Tē-kiû"})
    yield _entity("Q5", {"en": "human", "fr": "être humain", "de": "Mensch"})
    yield _entity("Q183", {"en": "Germany", "fr": "Allemagne", "de": "Deutschland"})
    yield _entity("Q515", {"en": "city", "fr": "ville", "de": "Stadt"})
    yield _entity("Q3957", {"en": "town"}, _statement(_item("P279", "Q515")))
    yield _entity("Q11573", {"en": "metre", "fr": "mètre"})
    yield _entity("Q1985727", {"en": "proleptic Gregorian calendar"})
    yield _entity("Q13442814", {"en": "scholarly article", "fr": "article scientifique"})


def _words() -> Iterator[Json]:
    city, gloss = _item("P5137", "Q515"), "a large settlement"
    yield _lexeme("L1", "en", _NOUN, {"city": [_SINGULAR], "cities": [_PLURAL]}, gloss, city)
    yield _lexeme("L2", "de", _NOUN, {"Stadt": [_SINGULAR], "Städte": [_PLURAL]}, gloss, city)
    to_german, gloss = _snak("P5972", "wikibase-entityid", {"entity-type": "sense", "id": "L4-S1"}), "to move on foot"
    yield _lexeme("L3", "en", _VERB, {"walk": [_PRESENT], "walked": [_PAST]}, gloss, to_german)
    yield _lexeme("L4", "de", _VERB, {"gehen": [_PRESENT, _PLURAL], "ging": [_PAST, _SINGULAR]}, gloss)


def _lexeme(id_: str, language: str, category: str, forms: dict[str, list[str]], gloss: str, *snaks: Json) -> Json:
    """`forms` has the grammatical features of each form. The first is the lemma. The snaks are of the one sense."""
    sense = f"{id_}-S1"
    return {
        "type": "lexeme",
        "id": id_,
        "lemmas": {language: _term(language, next(iter(forms)))},
        "lexicalCategory": category,
        "language": _LANGUAGE_ITEMS[language],
        "claims": {},
        "forms": [
            {
                "id": f"{id_}-F{number}",
                "representations": {language: _term(language, text)},
                "grammaticalFeatures": features,
                "claims": {},
            }
            for number, (text, features) in enumerate(forms.items(), 1)
        ],
        "senses": [
            {"id": sense, "glosses": {"en": _term("en", gloss)}, "claims": _claims(sense, map(_statement, snaks))}
        ],
        **_page_fields(id_),
    }


def _town(number: int, id_: str) -> Json:
    return _entity(
        id_,
        {"en": f"Made-up town {number}", "fr": f"Ville inventée {number}", "de": f"Erfundene Stadt {number}"},
        _statement(_item("P31", "Q3957")),
        _statement(_coordinate(number / 7, number / 3)),
        _statement(_quantity("P1082", f"+{100 + 37 * number}")),
        links={"enwiki": f"Made-up town {number}"},
    )


def _article(number: int, id_: str) -> Json:
    title = f"Made-up article {number}"
    return _entity(
        id_,
        {"en": title},
        _statement(_item("P31", "Q13442814")),
        _statement(_snak("P1476", "monolingualtext", {"text": title, "language": "en"})),
        _statement(_snak("P356", "string", f"10.0000/MADE-UP.{number}")),
        _statement(_item("P50", "Q42")),
        aliases={"en": [f"MUA {number}"]},
    )


def _entity(
    id_: str,
    labels: dict[str, str],
    *statements: Json,
    aliases: dict[str, list[str]] | None = None,
    links: dict[str, str] | None = None,
) -> Json:
    return {
        "type": "item",
        "id": id_,
        "labels": {language: _term(language, label) for language, label in labels.items()},
        "descriptions": {"en": _term("en", _NOTICE)},
        "aliases": {key: [_term(key, alias) for alias in names] for key, names in (aliases or {}).items()},
        "claims": _claims(id_, statements),
        "sitelinks": {site: {"site": site, "title": title, "badges": []} for site, title in (links or {}).items()},
        **_page_fields(id_),
    }


def _claims(id_: str, statements: Iterable[Json]) -> dict[str, list[Json]]:
    claims: dict[str, list[Json]] = {}
    for position, statement in enumerate(statements):
        statement_id = f"{id_}${uuid.uuid5(uuid.NAMESPACE_URL, f'{id_}/{position}')}"
        claims.setdefault(statement["mainsnak"]["property"], []).append(statement | {"id": statement_id})
    return claims


def _page_fields(id_: str) -> Json:
    namespace, prefix = _PAGES[id_[0]]
    page = {"pageid": int(id_[1:]), "ns": namespace, "title": prefix + id_}
    return page | {"lastrevid": 1, "modified": "2000-01-01T00:00:00Z"}


def _term(language: str, value: str) -> Json:
    return {"language": language, "value": value}


def _statement(
    mainsnak: Json, rank: str = "normal", qualifier: Json | None = None, reference: list[Json] | None = None
) -> Json:
    statement: Json = {"mainsnak": mainsnak, "type": "statement", "rank": rank}
    if qualifier:
        statement["qualifiers"] = {qualifier["property"]: [qualifier | {"hash": _hash(qualifier)}]}
        statement["qualifiers-order"] = [qualifier["property"]]
    if reference:
        snaks = {snak["property"]: [snak] for snak in reference}
        statement["references"] = [{"hash": _hash(snaks), "snaks": snaks, "snaks-order": list(snaks)}]
    return statement


def _hash(content: Json) -> str:
    return hashlib.sha1(json.dumps(content).encode(), usedforsecurity=False).hexdigest()


def _snak(property_: str, kind: str, value: Any = None) -> Json:
    snak = {"snaktype": kind, "property": property_, "datatype": _PROPERTIES[property_][1]}
    return snak if value is None else snak | {"snaktype": "value", "datavalue": {"value": value, "type": kind}}


def _item(property_: str, id_: str) -> Json:
    return _snak(property_, "wikibase-entityid", {"entity-type": "item", "numeric-id": int(id_[1:]), "id": id_})


def _time(property_: str, date: str, precision: int) -> Json:
    value = {"time": f"{date}T00:00:00Z", "timezone": 0, "before": 0, "after": 0, "precision": precision}
    return _snak(property_, "time", value | {"calendarmodel": f"{_URI}Q1985727"})


def _quantity(property_: str, amount: str, unit: str = "1", **bounds: str) -> Json:
    return _snak(property_, "quantity", {"amount": amount, "unit": unit, **bounds})


def _coordinate(latitude: float, longitude: float) -> Json:
    value = {"latitude": latitude, "longitude": longitude, "altitude": None, "precision": 1 / 3600}
    return _snak("P625", "globecoordinate", value | {"globe": f"{_URI}Q2"})
