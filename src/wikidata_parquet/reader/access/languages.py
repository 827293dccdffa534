"""Turns the languages that a user names into those to read: current codes, fallback languages and `mul`."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from wikidata_parquet.format.kinds import LEXEME
from wikidata_parquet.reader.access.catalog import Catalog

MUL = "mul"

# Wikipedia's addresses still use these codes, but Wikidata keeps the terms under the new ones.
_NEW_CODES = {
    "als": "gsw",
    "bat-smg": "sgs",
    "be-x-old": "be-tarask",
    "fiu-vro": "vro",
    "no": "nb",
    "roa-rup": "rup",
    "zh-classical": "lzh",
    "zh-min-nan": "nan",
    "zh-yue": "yue",
}


@cache
def _fallbacks() -> dict[str, list[str]]:
    """Returns MediaWiki's fallback languages for each language, in order."""
    lines = files(__package__).joinpath("language-fallbacks.tsv").read_text("utf-8").splitlines()
    return {language: others for language, *others in map(str.split, lines)}


def _codes(typed: str) -> list[str]:
    code = typed.strip().lower().replace("_", "-")
    return [code, _NEW_CODES[code]] if code in _NEW_CODES else [code]


def _is_known(catalog: Catalog, code: str) -> bool:
    """Manifests do not list the languages of lexemes' terms, so a release that has no others takes any code."""
    return code in catalog.keys["language"] or (not catalog.keys["language"] and catalog.selection.has(LEXEME))


def known_codes(catalog: Catalog, typed: str) -> list[str]:
    """Returns the codes under which the release keeps one language. It is an error if there are none."""
    codes = [code for code in _codes(typed) if _is_known(catalog, code) or code == MUL]
    if not codes:
        raise catalog.unknown_key("language", _codes(typed)[-1])
    return codes


def with_mul(catalog: Catalog, asked: Sequence[str]) -> list[str]:
    """Returns the codes of these languages, and `mul` unless no language at all is asked for."""
    return [*(code for typed in asked for code in known_codes(catalog, typed)), MUL] if asked else []


def language_chain(catalog: Catalog, asked: Sequence[str] | None, fallback: bool) -> list[str]:
    """Returns the languages in which to look for a label, best first."""
    built_with = catalog.selection.languages
    if asked is None:
        asked = ["en"] if built_with is None or "en" in built_with else sorted(built_with, key=MUL.__eq__)
    if not fallback:
        return [code for typed in asked for code in known_codes(catalog, typed)]
    available = catalog.keys["language"] | {MUL} | ({"en"} if built_with is None else set())
    named, fallbacks, bases = [], [], []
    for typed in asked:
        codes = _codes(typed)
        its_fallbacks = _fallbacks().get(codes[0], [])
        its_base = _codes(codes[0].partition("-")[0])
        if available.isdisjoint([*codes, *its_fallbacks, *its_base]) and not _is_known(catalog, codes[0]):
            raise catalog.unknown_key("language", codes[-1])
        named += codes
        fallbacks += its_fallbacks
        bases += its_base
    return list(dict.fromkeys([*named, *fallbacks, *bases, MUL, "en"]))
