"""Property paths, and how each becomes patterns of the algebra."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from wikidata_parquet.reader.sparql.language.algebra import (
    Call,
    Constant,
    Element,
    Filter,
    Group,
    Repetition,
    Step,
    Term,
    Triple,
    Union,
    Variable,
)


@dataclass(frozen=True)
class Inverse:
    path: "Path"


@dataclass(frozen=True)
class Sequence:
    paths: tuple["Path", ...]


@dataclass(frozen=True)
class Alternatives:
    paths: tuple["Path", ...]


@dataclass(frozen=True)
class Repeated:
    path: "Path"
    sign: str


@dataclass(frozen=True)
class AnyBut:
    predicates: tuple[Constant, ...]


Path: TypeAlias = Term | Inverse | Sequence | Alternatives | Repeated | AnyBut


def patterns_of(subject: Term, path: Path, object_: Term) -> list[Element]:
    match path:
        case Inverse():
            return patterns_of(object_, path.path, subject)
        case Sequence():
            stops = pairwise([subject, *(Variable.fresh() for _ in path.paths[1:]), object_])
            steps = zip(stops, path.paths, strict=True)
            return [pattern for (start, end), one in steps for pattern in patterns_of(start, one, end)]
        case Alternatives():
            return [Union(tuple(Group(tuple(patterns_of(subject, one, object_))) for one in path.paths))]
        case Repeated():
            start, end = Variable.fresh(), Variable.fresh()
            step = Step(start, Group(tuple(patterns_of(start, path.path, end))), end)
            return [Repetition(subject, step, object_, allows_none=path.sign != "+", allows_many=path.sign != "?")]
        case AnyBut():
            predicate = Variable.fresh()
            is_other = Call("!", (Call("IN", (predicate, *path.predicates)),))
            return [Group((Triple(subject, predicate, object_), Filter(is_other)))]
    return [Triple(subject, path, object_)]
