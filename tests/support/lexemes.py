"""Made-up lexemes, and days of changes with any pages."""

import bz2
import hashlib
import json
from xml.sax.saxutils import escape

from support.dumps import by_property, random_statement, term
from support.make_changes import base36_sha1, page_of, write

LEXEME_TABLES = {"lexemes", "forms", "senses", "lexeme_claims", "lexeme_names"}


def terms(**texts):
    return {code.replace("_", "-"): term(code.replace("_", "-"), text) for code, text in texts.items()}


def claims(statements):
    return by_property(statements, lambda one: one["mainsnak"]["property"])


def form(id_, *statements, features=(), **texts):
    own = {"id": id_, "representations": terms(**texts), "grammaticalFeatures": list(features)}
    return own | {"claims": claims(statements)}


def sense(id_, *statements, **texts):
    return {"id": id_, "glosses": terms(**texts), "claims": claims(statements)}


def lexeme(id_, *statements, forms=(), senses=(), revision=1, **texts):
    own = {"type": "lexeme", "id": id_, "lemmas": terms(**texts), "lexicalCategory": "Q1084", "language": "Q188"}
    page = {"pageid": 5, "ns": 146, "title": f"Lexeme:{id_}", "lastrevid": revision, "modified": "2026-09-28T12:00:00Z"}
    return own | {"claims": claims(statements), "forms": list(forms), "senses": list(senses)} | page


def random_lexemes(rng, count):
    """In no order, with ids and part numbers of every length."""

    def numbers(most, digits):
        return sorted({rng.randrange(1, 10 ** rng.randint(1, digits)) for _ in range(most)})

    def statements():
        return [random_statement(rng, ["P1", "Q2", "Q3"]) for _ in range(rng.choice([0, 0, 1, 3]))]

    def one(id_):
        forms = [form(f"{id_}-F{n}", *statements(), de=f"Form {n}") for n in numbers(rng.randint(0, 6), 5)]
        senses = [sense(f"{id_}-S{n}", *statements(), en=f"gloss {n}") for n in numbers(rng.randint(0, 3), 5)]
        return lexeme(id_, *statements(), forms=forms, senses=senses, de=f"Wort {id_}")

    lexemes = [one(f"L{number}") for number in numbers(count, 9)]
    return rng.sample(lexemes, len(lexemes))


def revisions_xml(pages):
    """`pages` has the revision and the stored JSON of each id."""

    def page(id_, revision, stored):
        (namespace, title), text = page_of(id_), json.dumps(stored)
        return (
            f"<page><title>{title}</title><ns>{namespace}</ns><id>5</id><revision><id>{revision}</id>"
            f"<timestamp>2026-09-28T12:00:00Z</timestamp><text>{escape(text)}</text><sha1>{base36_sha1(text)}</sha1>"
            "</revision></page>"
        )

    return bz2.compress(f"<mediawiki>{''.join(page(id_, *rest) for id_, rest in pages.items())}</mediawiki>".encode())


def write_day(root, day, packed):
    name = f"wikidatawiki-{day}-pages-meta-hist-incr.xml.bz2"
    sums = {f"wikidatawiki-{day}-md5sums.txt": f"{hashlib.md5(packed).hexdigest()} *{name}".encode()}
    others = {"maxrevid.txt": b"9000000000", "status.txt": b"done:all"}
    write(root / "other/incr/wikidatawiki" / day, {name: packed, **sums, **others})


def write_api(root, deleted=(), restored=()):
    """`deleted` are ids, and `restored` whole entities."""
    actions = dict.fromkeys(deleted, "delete") | {one["id"]: "restore" for one in restored}
    log = [
        {"logid": number, "type": "delete", "action": action, "timestamp": "2026-09-29T01:00:00Z"}
        | dict(zip(("ns", "title"), page_of(id_), strict=True))
        for number, (id_, action) in enumerate(actions.items())
    ]
    known = {"log": log, "entities": {one["id"]: one for one in restored}, "redirects": {}}
    write(root, {"api.json": json.dumps(known).encode()})
