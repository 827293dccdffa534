"""What the graph says of each wiki: its address, the language of its pages, and its family."""

from typing import NamedTuple

from wikidata_parquet.reader.values.sites import url_prefix

# Codes of MediaWiki that are no standard language tags.
_TAGS = {
    "als": "gsw",
    "bat-smg": "sgs",
    "bh": "bho",
    "cbk-zam": "cbk",
    "eml": "egl",
    "fiu-vro": "vro",
    "map-bms": "jv-x-bms",
    "mo": "ro-Cyrl-MD",
    "nds-nl": "nds-NL",
    "no": "nb",
    "nrm": "fr-x-nrm",
    "roa-rup": "rup",
    "roa-tara": "it-x-tara",
    "simple": "en-simple",
    "zh-classical": "lzh",
    "zh-min-nan": "nan",
    "zh-yue": "yue",
}


class Site(NamedTuple):
    site: str
    site_url: str
    tag: str
    family: str


def site_named(site: str) -> Site:
    url = url_prefix(site).removesuffix("wiki/")
    code, *others = url.removeprefix("https://").removeprefix("www.").split(".")
    if len(others) == 1 or others[0] == "wikimedia":  # a wiki for all languages
        return Site(site, url, "en", site.removesuffix("wiki"))
    return Site(site, url, _TAGS.get(code, code), others[0])
