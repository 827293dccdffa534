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
    for typed in asked:
        if not _can_answer(catalog, typed):
            raise catalog.unknown_key("language", _codes(typed)[-1])
    steps = [code for step in zip(*map(_steps, asked), strict=True) for codes in step for code in codes]
    return list(dict.fromkeys([*steps, MUL, "en"]))


def _steps(typed: str) -> tuple[list[str], list[str], list[str]]:
    """Returns the codes of a language, those of its fallback languages, and those of its base language."""
    codes = _codes(typed)
    return codes, _fallbacks().get(codes[0], []), _codes(codes[0].partition("-")[0])


def _can_answer(catalog: Catalog, typed: str) -> bool:
    always = (MUL, "en") if catalog.selection.languages is None else (MUL,)
    return any(code in always or _is_known(catalog, code) for codes in _steps(typed) for code in codes)


def with_fallbacks(code: str) -> list[str]:
    """Returns a language's codes, and then those of its fallback languages."""
    codes = _codes(code)
    return [*codes, *(other for one in codes for other in _fallbacks().get(one, []))]


def first_language(chain: Sequence[str]) -> list[str]:
    """Returns the codes of the first language of a chain: an old code stands for today's too."""
    return _codes(chain[0]) if chain else []


def chains_by_language(catalog: Catalog) -> dict[str, list[str]]:
    """Returns the chain of each language that can be asked for."""
    chains = {}
    for code in {*catalog.keys["language"], *_fallbacks(), *_NEW_CODES, MUL}:
        if _can_answer(catalog, code):
            chains[code] = language_chain(catalog, [code], fallback=True)
    return chains
