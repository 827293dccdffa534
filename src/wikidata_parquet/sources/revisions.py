"""Reads MediaWiki's XML as a stream, and gives the last revision of each item and property."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element, XMLPullParser

# The titles of entities, by namespace.
_TITLES = {0: re.compile(r"(Q[1-9][0-9]*)"), 120: re.compile(r"Property:(P[1-9][0-9]*)")}
NAMESPACES = tuple(_TITLES)


def entity_id(namespace: int, title: str) -> str | None:
    """Returns the id of the item or property that a page holds, if it holds one."""
    found = namespace in _TITLES and _TITLES[namespace].fullmatch(title)
    return found[1] if found else None


@dataclass(frozen=True, kw_only=True)
class Revision:
    id: str  # of the entity
    page_fields: dict[str, int | str]  # as a dump has them
    number: int
    text: bytes  # empty if it is hidden or lost
    sha1: str  # in base 36

    @property
    def is_intact(self) -> bool:
        digest = int.from_bytes(hashlib.sha1(self.text).digest())
        return bool(re.fullmatch(r"[0-9a-z]{1,31}", self.sha1)) and int(self.sha1, 36) == digest


class LastRevisions:
    def __init__(self, xml: Iterable[bytes]) -> None:
        self._xml = xml
        self.earliest: str | None = None  # the time of the oldest revision so far, of any page

    def __iter__(self) -> Iterator[Revision]:
        """Holds two revisions at a time, however many a page has."""
        last: Element | None = None
        last_number = -1
        for name, element in self._elements():
            if name == "revision":
                number, time = int(_field(element, "id")), _field(element, "timestamp")
                self.earliest = min(time, self.earliest or time)
                if number < last_number:
                    element.clear()
                    continue
                if last is not None:
                    last.clear()
                last, last_number = element, number
            elif name == "page":
                if last is not None and (revision := _revision(element, last)):
                    yield revision
                last, last_number = None, -1

    def _elements(self) -> Iterator[tuple[str, Element]]:
        """Yields each element when it ends, with its name. A page is dropped after that."""
        parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
        root = None
        for piece in self._xml:
            parser.feed(piece)
            for event, element in parser.read_events():  # type: ignore[misc]
                assert isinstance(element, Element)
                root = element if root is None else root
                if event == "end":
                    name = element.tag.rpartition("}")[2]
                    yield name, element
                    if name == "page":
                        root.remove(element)
        parser.close()


def _field(element: Element, name: str) -> str:
    """Returns the text of a child. It is in its parent's XML namespace, which changes with the schema's version."""
    return element.findtext(element.tag[: element.tag.rfind("}") + 1] + name, "")


def _revision(page: Element, last: Element) -> Revision | None:
    namespace, title, number = int(_field(page, "ns")), _field(page, "title"), int(_field(last, "id"))
    if not (id_ := entity_id(namespace, title)):
        return None
    return Revision(
        id=id_,
        page_fields={
            "pageid": int(_field(page, "id")),
            "ns": namespace,
            "title": title,
            "lastrevid": number,
            "modified": _field(last, "timestamp"),
        },
        number=number,
        text=_field(last, "text").encode(),
        sha1=_field(last, "sha1"),
    )
