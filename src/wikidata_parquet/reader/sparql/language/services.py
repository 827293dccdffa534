"""The Query Service's own services, as plain algebra. Nothing here contacts anybody."""

from collections.abc import Iterator, Sequence

from wikidata_parquet.reader.sparql.language.algebra import (
    Bind,
    Call,
    Constant,
    Element,
    Expression,
    Filter,
    Label,
    QueryError,
    Service,
    Term,
    Triple,
    Variable,
)
from wikidata_parquet.reader.sparql.language.terms import named_term, short_name

LABEL_SERVICE = "wikibase:label"

_PARAMETER = Constant(named_term("bd:serviceParam"))
_TABLES = {"rdfs:label": "labels", "schema:description": "descriptions", "skos:altLabel": "aliases"}
_SUFFIXES = {"AltLabel": "aliases", "Label": "labels", "Description": "descriptions"}
_EARTH = Constant("Q2")


class _Request:
    """The patterns inside the braces of a service."""

    def __init__(self, service: Service) -> None:
        self.name = service.name
        self.patterns: list[Triple] = []
        self.parameters: dict[str, list[Term]] = {}
        for element in service.group.elements:
            if not isinstance(element, Triple) or not isinstance(element.predicate, Constant):
                raise QueryError(f"SERVICE {self.name} takes only plain triple patterns. Move the rest out of it.")
            if element.subject == _PARAMETER:
                self.parameters.setdefault(short_name(element.predicate.term), []).append(element.object)
            else:
                self.patterns.append(element)

    def optional(self, name: str) -> Term | None:
        return self.parameters.get(f"wikibase:{name}", [None])[0]

    def required(self, name: str) -> Term:
        if (term := self.optional(name)) is None:
            raise QueryError(f"SERVICE {self.name} needs `bd:serviceParam wikibase:{name}`.")
        return term

    def place(self) -> Term:
        if len(self.patterns) != 1:
            raise QueryError(f"SERVICE {self.name} needs one pattern, such as `?place wdt:P625 ?location`.")
        return self.patterns[0].object


def labels_of(service: Service, selected: Sequence[Variable], auto_languages: Sequence[str]) -> Iterator[Label]:
    """Without patterns of its own, the service binds the selected variables whose names end in Label and so on."""
    request = _Request(service)
    languages = _languages(request, auto_languages)
    for pattern in request.patterns:
        table = _TABLES.get(short_name(pattern.predicate.term) if isinstance(pattern.predicate, Constant) else "")
        if table is None or not isinstance(pattern.object, Variable):
            raise QueryError(f"SERVICE {service.name} binds variables only by {', '.join(_TABLES)}.")
        yield Label(pattern.subject, table, pattern.object, languages)
    for variable in () if request.patterns else selected:
        if suffix := next(filter(variable.name.endswith, _SUFFIXES), None):
            yield Label(Variable(variable.name.removesuffix(suffix)), _SUFFIXES[suffix], variable, languages)


def _languages(request: _Request, auto_languages: Sequence[str]) -> tuple[str, ...]:
    request.required("language")
    codes: list[str] = []
    for listed in request.parameters["wikibase:language"]:
        if not isinstance(listed, Constant) or not listed.term.startswith('"'):
            raise QueryError(f'the languages of SERVICE {request.name} must be a string, such as "de,en".')
        for code in map(str.strip, listed.term[1:].lower().split(",")):
            codes += auto_languages if code == "[auto_language]" else [code]
    return tuple(dict.fromkeys(filter(None, [*codes, "mul"])))


def search_of(service: Service) -> list[Element]:
    """Returns the patterns of a geographic search. Any other service is refused."""
    if service.name not in _SEARCHES:
        raise QueryError(
            f"SERVICE {service.name} is not supported, because a query reads nothing but the release. "
            f"The services are {LABEL_SERVICE}, {' and '.join(_SEARCHES)}."
        )
    request = _Request(service)
    return [*request.patterns, *_SEARCHES[service.name](request)]


def _around(request: _Request) -> list[Element]:
    if request.optional("globe") not in (None, _EARTH):
        raise QueryError(f"SERVICE {request.name} is not supported on another globe than Earth, whose radius it takes.")
    distance = _call("geof:distance", request.place(), request.required("center"))
    radius = _call("xsd:double", request.required("radius"))
    elements: list[Element] = [Filter(_call("<=", distance, radius))]
    if isinstance(variable := request.optional("distance"), Variable):
        elements.append(Bind(distance, variable))
    return elements


def _box(request: _Request) -> list[Element]:
    """A box whose western corner lies east of its eastern one crosses the 180th meridian."""
    by_sides = request.optional("cornerWest") is not None
    names = ("cornerWest", "cornerEast") if by_sides else ("cornerSouthWest", "cornerNorthEast")
    points = [request.place(), *map(request.required, names)]
    latitude, south, north = (_call("geof:latitude", point) for point in points)
    longitude, west, east = (_call("geof:longitude", point) for point in points)

    def is_between(low: Expression, value: Expression, high: Expression) -> Call:
        return _call("&&", _call("<=", low, value), _call("<=", value, high))

    has_latitude = is_between(south, latitude, north)
    if by_sides:
        has_latitude = _call("||", has_latitude, is_between(north, latitude, south))
    is_across = _call("||", _call("<=", west, longitude), _call("<=", longitude, east))
    has_longitude = _call("IF", _call("<=", west, east), is_between(west, longitude, east), is_across)
    has_globe = _call("=", _call("geof:globe", request.place()), request.optional("globe") or _EARTH)
    return [Filter(has_globe), Filter(has_latitude), Filter(has_longitude)]


def _call(function: str, *arguments: Expression) -> Call:
    return Call(function, arguments)


_SEARCHES = {"wikibase:around": _around, "wikibase:box": _box}
