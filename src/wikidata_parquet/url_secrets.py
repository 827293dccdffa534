"""Passwords and tokens in URLs. They are taken out of the settings at once, and put back only into requests.

Snakemake copies the settings into its logs, metadata, job scripts and report, and a build copies them into its plan. So
the secrets travel in an environment variable instead, which jobs inherit and nothing writes down.
"""

import json
import os
import re
from urllib.parse import urlsplit

from wikidata_parquet.errors import UserError

URL_SETTINGS = ("source", "redirects", "dumps_url", "changes_url", "api_url")

_VARIABLE = "WIKIDATA_PARQUET_SECRET_URLS"


def without_secrets(text: str) -> str:
    """Returns a URL, or a text that ends in one, without its user, password and query."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", text)


def hide_secrets(value: object) -> object:
    """Returns a setting's value without the secrets of its URLs, which `with_secrets` can then put back."""
    if isinstance(value, list):
        return [hide_secrets(item) for item in value]
    if not isinstance(value, str) or not re.match(r"\w+://", value):
        return value
    try:
        _ = urlsplit(value).port
    except ValueError:
        raise UserError(
            "a URL in the settings is not valid. If it has a password, write / ? # in that as %2F %3F %23."
        ) from None
    if without_secrets(value) != value:
        os.environ[_VARIABLE] = json.dumps({**_secret_urls(), without_secrets(value): value})
    return without_secrets(value)


def hide_secrets_in_text(text: str) -> str:
    """Returns a word of a command line without the secrets that `hide_secrets` has seen."""
    for bare, secret in _secret_urls().items():
        text = text.replace(secret, bare)
    return text


def has_secrets() -> bool:
    return bool(_secret_urls())


def with_secrets(url: str) -> str:
    """Adds the password that was given for the URL's server, and the query that was given for it or a folder above."""
    parts = urlsplit(url)
    for bare, secret in _secret_urls().items():
        given = urlsplit(secret)
        if urlsplit(bare)[:2] == urlsplit(url)[:2] and "@" in given.netloc:
            parts = parts._replace(netloc=given.netloc)
        if given.query and (url == bare or url.startswith(bare.rstrip("/") + "/")):
            parts = parts._replace(query=given.query)
    return parts.geturl()


def _secret_urls() -> dict[str, str]:
    urls: dict[str, str] = json.loads(os.environ.get(_VARIABLE, "{}"))
    return urls
