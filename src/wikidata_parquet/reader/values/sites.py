"""Converts between the URL of a page on a Wikimedia wiki and its site and title, such as enwiki and Douglas Adams."""

import re
from functools import cache
from importlib.resources import files
from urllib.parse import parse_qs, quote

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.access.languages import with_fallbacks

_FAMILIES = "wikipedia|wiktionary|wikibooks|wikinews|wikiquote|wikisource|wikiversity|wikivoyage"
_OTHER_HOSTS = {
    "commonswiki": "commons.wikimedia.org",
    "foundationwiki": "foundation.wikimedia.org",
    "incubatorwiki": "incubator.wikimedia.org",
    "mediawikiwiki": "www.mediawiki.org",
    "metawiki": "meta.wikimedia.org",
    "outreachwiki": "outreach.wikimedia.org",
    "sourceswiki": "wikisource.org",
    "specieswiki": "species.wikimedia.org",
    "wikidatawiki": "www.wikidata.org",
    "wikifunctionswiki": "www.wikifunctions.org",
    "wikimaniawiki": "wikimania.wikimedia.org",
}
_OTHER_SITES = {host.removeprefix("www."): site for site, host in _OTHER_HOSTS.items()}
# These subdomains lead to a wiki whose site id has another code.
_OTHER_CODES = {"be-tarask": "be-x-old", "lzh": "zh-classical", "nan": "zh-min-nan", "nb": "no", "yue": "zh-yue"}

# Polars reads this pattern too.
WIKI_URL = (
    r"(?i)^(?:(?:https?:)?//)?"
    rf"(?P<host>(?:[a-z-]+\.)*(?:{_FAMILIES}|wikimedia|mediawiki|wikidata|wikifunctions)\.org)/(?P<path>.*)$"
)
_WIKI_URL = re.compile(WIKI_URL)


def page_at(url: str) -> tuple[str, list[str]] | None:
    """Returns the site of a URL, and the titles that its path can stand for. They are still percent-encoded."""
    found = _WIKI_URL.match(url)
    if not found or not (site := _site_of(found["host"].lower())):
        return None
    path = found["path"].partition("#")[0]
    address, _, query = path.partition("?")
    if address in ("", "w/index.php"):
        return site, parse_qs(query).get("title", [])
    # The folder is `wiki`, or a script variant such as `zh-hans`. A question mark can be part of the title.
    return site, [text.partition("/")[2] for text in dict.fromkeys([path, address])]


def _site_of(host: str) -> str | None:
    names = [name for name in host.split(".") if name not in ("www", "m")]
    if site := _OTHER_SITES.get(".".join(names)):
        return site
    if len(names) != 3 or not re.fullmatch(_FAMILIES, names[1]):
        return None
    code, family, _ = names
    if family == "wikipedia":
        code, family = _OTHER_CODES.get(code, code), "wiki"
    return code.replace("-", "_") + family


def site_id(typed: str) -> str:
    """Returns the id of a site that is named by its host, or with the language code of that, as be_taraskwiki is."""
    site = typed.strip().lower().replace("-", "_")
    if site.endswith(".org"):
        return _site_of(site.replace("_", "-")) or site
    code = site.removesuffix("wiki").replace("_", "-")
    return _OTHER_CODES[code].replace("-", "_") + "wiki" if code in _OTHER_CODES and site.endswith("wiki") else site


def language_of(site: str) -> str:
    """Returns the language code in the id of a site. The wikis that have none are in English."""
    found = site not in _OTHER_HOSTS and re.fullmatch(rf"(\w+)(wiki|{_FAMILIES})", site)
    return found[1].replace("_", "-") if found else "en"


def local_namespaces(site: str) -> list[tuple[str, str]]:
    """Returns pairs of a namespace's English name, which every wiki takes, and a name that this one may have for it."""
    names = _namespace_names()
    rows = [names[code] for code in [*with_fallbacks(language_of(site)), "en"] if code in names]
    return sorted({(english, own) for row in rows for english, own in zip(names["en"], row, strict=True) if own})


@cache
def _namespace_names() -> dict[str, list[str]]:
    """Returns MediaWiki's names of the namespaces whose pages have items, by language."""
    lines = files(__package__).joinpath("namespaces.tsv").read_text("utf-8").splitlines()
    return {language: names for language, *names in (line.split("\t") for line in lines)}


def url_prefix(site: str) -> str:
    """Returns what comes before the title in the URLs of a site."""
    if site in _OTHER_HOSTS:
        return f"https://{_OTHER_HOSTS[site]}/wiki/"
    if not (found := re.fullmatch(rf"(\w+)(wiki|{_FAMILIES})", site)):
        raise UserError(f"the address of the site {site} is not known. Ask for its titles, with the column {site}.")
    code = "be-tarask" if found[1] == "be_x_old" else found[1].replace("_", "-")
    return f"https://{code}.{'wikipedia' if found[2] == 'wiki' else found[2]}.org/wiki/"


def title_in_url(title: str) -> str:
    """Escapes a title as MediaWiki does."""
    return quote(title.replace(" ", "_"), safe=";@$!*(),/~:")
