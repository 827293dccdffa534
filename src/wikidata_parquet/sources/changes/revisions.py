"""Reads MediaWiki's XML as a stream, and gives the last revision of each entity."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from xml.parsers.expat import ParserCreate

from wikidata_parquet.format.kinds import ITEM, LEXEME

# The titles of entities, by namespace.
_TITLES = {
    0: re.compile(r"(Q[1-9][0-9]*)"),
    120: re.compile(r"Property:(P[1-9][0-9]*)"),
    146: re.compile(r"Lexeme:(L[1-9][0-9]*)"),
}
NAMESPACES = {ITEM: (0, 120), LEXEME: (146,)}
# MediaWiki's elements are nested five deep, and Wikidata's pages have at most some MB.
_MOST_DEPTH = 64
MOST_TEXT_BYTES = 32_000_000


def entity_id(namespace: int, title: str) -> str | None:
    """Returns the id of the entity that a page holds, if it holds one."""
    found = namespace in _TITLES and _TITLES[namespace].fullmatch(title)
    return found[1] if found else None


@dataclass(frozen=True, kw_only=True)
class Revision:
    id: str  # of the entity
    page_fields: dict[str, int | str]  # as a dump has them
    number: int
    parent: int  # the revision before the page's first one in this file; 0 if the page is new
    text: bytes  # empty if it is hidden or lost
    sha1: str  # in base 36

    @property
    def is_intact(self) -> bool:
        digest = int.from_bytes(hashlib.sha1(self.text).digest())
        return bool(re.fullmatch(r"[0-9a-z]{1,31}", self.sha1)) and int(self.sha1, 36) == digest


class LastRevisions:
    """Holds two revisions at a time, however many a page has."""

    def __init__(self, xml: Iterable[bytes], note: Callable[[int, int], None]) -> None:
        """`note` is called with the number of every revision, of any page, and that of its parent."""
        self._xml, self._note = xml, note
        self._open: list[dict[str, str]] = [{}]  # for each element that is open, the texts of its children by name
        self._text: list[str] = []
        self._last: dict[str, str] = {}  # the highest revision of this page so far
        self._first: tuple[int, int] | None = None  # the number of its lowest revision, and that one's parent
        self._ready: list[Revision] = []

    def __iter__(self) -> Iterator[Revision]:
        parser = ParserCreate()
        # Every quote of the JSON is written as &quot;. Without the buffer, each would become a Python string.
        parser.buffer_text, parser.buffer_size = True, 1 << 20
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text.append
        fed = 0
        for piece in self._xml:
            parser.Parse(piece)
            fed += len(piece)
            # The parser holds back a tag or comment until it ends, and we hold a text.
            if max(fed - parser.CurrentByteIndex, sum(map(len, self._text))) > MOST_TEXT_BYTES:
                raise ValueError(f"it has a text or tag of over {MOST_TEXT_BYTES // 10**6} MB")
            yield from self._ready
            self._ready.clear()
        parser.Parse(b"", True)
        yield from self._ready

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open) > _MOST_DEPTH:
            raise ValueError(f"it is nested more than {_MOST_DEPTH} deep")
        self._open.append({})
        self._text.clear()

    def _end(self, name: str) -> None:
        children = self._open.pop()
        self._open[-1][name] = "".join(self._text)
        self._text.clear()
        if name == "revision":
            numbers = int(children["id"]), int(children.get("parentid", 0))
            self._note(*numbers)
            self._first = min(numbers, self._first or numbers)
            if int(children["id"]) > int(self._last.get("id", 0)):
                self._last = children
        elif name == "page":
            if self._first and (id_ := entity_id(int(children["ns"]), children["title"])):
                self._ready.append(_revision(id_, children, self._last, self._first[1]))
            self._last, self._first = {}, None


def _revision(id_: str, page: dict[str, str], last: dict[str, str], parent: int) -> Revision:
    return Revision(
        id=id_,
        page_fields={
            "pageid": int(page["id"]),
            "ns": int(page["ns"]),
            "title": page["title"],
            "lastrevid": int(last["id"]),
            "modified": last["timestamp"],
        },
        number=int(last["id"]),
        parent=parent,
        text=last.get("text", "").encode(),
        sha1=last.get("sha1", ""),
    )
