"""Makes the inputs of benchmarks/names.py: dumps of people and places, and sheets of their names as people type them.

A sheet has the columns `name`, `born`, `country` and `viaf`; how the name was `spoilt`; and the `answer`, which is an
id, `namesake` where the row fits several entities, or empty for a stranger or a blank cell.
"""

import argparse
import bz2
import json
import random
import string
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

NAMESAKE = "namesake"
COUNTRIES = 200
_SOUNDS = "b br c ch d f g gr h j k l m n p r s sch st t v w z", "a e i o u a e i o ei ou é ü", "- - - n r l s t"
_DISAMBIGUATION_PAGE = "Q4167410"


class Known(NamedTuple):
    id: str
    name: str
    is_person: bool
    born: str | None
    country: str | None
    viaf: str | None


def mistyped(name: str, rng: random.Random, how: str) -> str:
    at = rng.choice([place for place in range(len(name) - 1) if name[place : place + 2].isalpha()] or [0])
    before, letter, after = name[:at], name[at], name[at + 1 :]
    return {
        "wrong letter": before + rng.choice(string.ascii_lowercase.replace(letter.lower(), "")) + after,
        "missing letter": before + after,
        "doubled letter": before + letter + letter.lower() + after,
        "swapped letters": before + after[:1] + letter + after[1:],
    }[how]


def spoilt(known: Known, rng: random.Random) -> tuple[str, str]:
    """Returns the name as someone might type it, and what was done to it."""
    name, (*given, family) = known.name, known.name.split()
    typos = ["wrong letter", "missing letter", "doubled letter", "swapped letters"]
    ways = {
        "nothing": name,
        "case and spaces": rng.choice([name.lower(), name.upper(), f" {name.replace(' ', '  ')} "]),
        "no accents": "".join(one for one in unicodedata.normalize("NFD", name) if not unicodedata.combining(one)),
        **{how: mistyped(name, rng, how) for how in typos},
    }
    if known.is_person and given:
        inverted, letters = f"{family}, {' '.join(given)}", " ".join(f"{word[0]}." for word in given)
        ways["family name first"] = inverted
        ways["initials"] = rng.choice([f"{letters} {family}", f"{family}, {letters}", f"{given[0][0]}. {family}"])
        ways["family name first, and a typo"] = mistyped(inverted, rng, rng.choice(typos))
    how = rng.choice([how for how, text in ways.items() if text != name or how == "nothing"])
    return ways[how], how


def sheet(people: list[Known], strangers: list[Known], owners: dict[str, list[Known]], rng: random.Random, rows: int):
    """A tenth of the rows are strangers. Half of the years and countries are blank, and nine in ten identifiers."""
    made = []
    for _ in range(rows):
        is_stranger = rng.random() < 0.1
        known = rng.choice(strangers if is_stranger else people)
        name, how = spoilt(known, rng)
        shares = {"born": 0.5, "country": 0.5, "viaf": 0.1}
        hints = {hint: getattr(known, hint) if rng.random() < share else None for hint, share in shares.items()}
        fitting = [
            other
            for other in owners.get(known.name.lower(), ())
            if all(cell is None or cell == getattr(other, hint) for hint, cell in hints.items())
        ]
        answer = None if is_stranger else NAMESAKE if len(fitting) > 1 else known.id
        if rng.random() < 0.02:
            name, how, answer, hints = None, "blank", None, dict.fromkeys(hints)
        made.append({"name": name, **hints, "spoilt": "stranger" if is_stranger and name else how, "answer": answer})
    return pl.DataFrame(made, dict.fromkeys(made[0], pl.String))


# Real people and places


def _first_value(entity: dict, *properties: str):
    claims = entity.get("claims") or {}
    statements = [one for name in properties for one in claims.get(name, ()) if one["rank"] != "deprecated"]
    values = (one["mainsnak"].get("datavalue") for one in sorted(statements, key=lambda one: one["rank"] == "normal"))
    return next((value["value"] for value in values if value), None)


def _english(entity: dict) -> list[str]:
    labels, aliases = entity.get("labels") or {}, entity.get("aliases") or {}
    terms = [labels[code] for code in ("en", "mul") if code in labels]
    return [term["value"] for term in terms + [one for code in ("en", "mul") for one in aliases.get(code, ())]]


def _known(entity: dict, labels: dict[str, str]) -> Known:
    time, country = _first_value(entity, "P569"), _first_value(entity, "P17")
    return Known(
        id=entity["id"],
        name=labels.get(entity["id"], ""),
        is_person=(_first_value(entity, "P31") or {}).get("id") == "Q5",
        born=str(int(time["time"][:5])) if time and time["precision"] >= 9 and time["time"][0] == "+" else None,
        country=country and labels.get(country["id"], country["id"]),
        viaf=_first_value(entity, "P214"),
    )


def _namesake(entity: dict, number: int, rng: random.Random) -> dict:
    """Returns another entity of the same names, which was born earlier or lies in another country."""
    claims = {name: some[:1] for name, some in entity["claims"].items() if name in ("P31", "P569", "P17")}
    twin = json.loads(json.dumps(entity | {"id": f"Q{900_000_000 + number}", "claims": claims, "sitelinks": {}}))
    if time := _first_value(twin, "P569"):
        time["time"] = f"+{abs(int(time['time'][:5]) - rng.randint(5, 80)):04}{time['time'][5:]}"
    if country := _first_value(twin, "P17"):
        country |= {"id": "Q899999999", "numeric-id": 899_999_999}
    return twin


def real(seed_dump: Path, dump: Path, half: int, rows: int) -> pl.DataFrame:
    """Writes the dump without a tenth of its people and places, who become strangers, and with namesakes for another.

    The sheet has only those with an even id, or for `half` 1 an odd one, so that one half can stay unseen.
    """
    rng = random.Random(half)
    with bz2.open(seed_dump, "rt", encoding="utf-8") as lines:
        entities = [json.loads(line.rstrip().rstrip(",")) for line in lines if line.startswith("{")]
    labels = {one["id"]: _english(one)[0] for one in entities if {"en", "mul"} & set(one.get("labels") or ())}
    named = [one for one in entities if one["id"] in labels and one["id"][0] == "Q" and int(one["id"][1:]) % 2 == half]
    chosen = [one for one in named if _known(one, labels).is_person or _first_value(one, "P625")]
    rng.shuffle(chosen)
    tenth = len(chosen) // 10
    gone = {one["id"] for one in chosen[:tenth]}
    twins = [_namesake(one, number, rng) for number, one in enumerate(chosen[-tenth:])]
    kept = [one for one in entities if one["id"] not in gone] + twins
    dump.write_text("".join(json.dumps(one, separators=(",", ":")) + "\n" for one in kept), "utf-8")
    owners = defaultdict(list)
    for entity in (one for one in kept if (_first_value(one, "P31") or {}).get("id") != _DISAMBIGUATION_PAGE):
        for name in {name.lower() for name in _english(entity)}:
            owners[name].append(_known(entity, labels))
    known = [_known(one, labels) for one in chosen]
    return sheet(known[tenth:], known[:tenth], owners, rng, rows)


# Millions of made-up people


def _words(count: int, rng: random.Random) -> pl.Series:
    sounds, words = [some.split() for some in _SOUNDS], {}
    while len(words) < count:
        syllables = ("".join(map(rng.choice, sounds)) for _ in range(rng.choice([2, 2, 3])))
        words["".join(syllables).replace("-", "").capitalize()] = None
    return pl.Series(list(words))


def _skewed(words: pl.Series, count: int, numbers: np.random.Generator) -> pl.Series:
    """Draws by Zipf's law, so that the commonest word has about 1% to 2%, as with real names."""
    weights = 1 / np.arange(10, len(words) + 10)
    return words.gather(numbers.choice(len(words), count, p=weights / weights.sum()))


def _statement(property_: str, datatype: str, kind: str, value: str) -> str:
    snak = f'"snaktype":"value","property":"{property_}","datatype":"{datatype}"'
    main = f'{{{snak},"datavalue":{{"value":{value},"type":"{kind}"}}}}'
    return f'"{property_}":[{{"mainsnak":{main},"type":"statement","rank":"normal"}}]'


def _line(*statements: str) -> str:
    """Returns the JSON of an entity, with <> for its id, its label and whatever the statements leave open."""
    terms = '"labels":{"en":{"language":"en","value":"<>"}},"descriptions":{"en":{"language":"en","value":"<>"}}'
    return f'{{"type":"item","id":"<>",{terms},"claims":{{{",".join(statements)}}},"lastrevid":1}}'


def _fill(line: str, *columns: pl.Expr | str) -> pl.Expr:
    texts = map(pl.lit, line.split("<>"))
    return pl.concat_str(next(texts), *(piece for pair in zip(columns, texts, strict=True) for piece in pair))


def made_up(dump: Path, names: int, rows: int, first_id: int = 100) -> pl.DataFrame:
    """Writes a dump of people with so many distinct names, and as many namesakes as chance gives."""
    rng, numbers, drawn = random.Random(0), np.random.default_rng(0), int(names * 1.5)
    given, families, lands = _words(8000, rng), _words(500_000, rng), _words(COUNTRIES, rng) + "ia"
    middle = (" " + _skewed(given, drawn, numbers)).scatter(np.flatnonzero(numbers.random(drawn) > 0.2), "")
    texts = _skewed(given, drawn, numbers) + middle + " " + _skewed(families, drawn, numbers)
    everyone = pl.DataFrame({"name": texts}).with_row_index("number", first_id + 900)
    everyone = everyone.with_columns(
        id=pl.format("Q{}", "number"),
        is_person=True,
        born=pl.Series(numbers.integers(1700, 2010, drawn)).cast(pl.String),
        land=_skewed(pl.int_range(COUNTRIES, eager=True), drawn, numbers),
        viaf=pl.when(pl.col("number") % 4 == 0).then(pl.format("{}", pl.col("number") * 7)),
    ).with_columns(country=pl.lit(lands).gather("land"))
    people = everyone.filter(pl.col("name").is_first_distinct().cum_sum() <= names)
    strangers = everyone[len(people) :].join(people, on="name", how="anti")

    item = '{"entity-type":"item","id":"Q<>"}'
    time = '{"time":"+<>-00-00T00:00:00Z","timezone":0,"before":0,"after":0,"precision":9,"calendarmodel":"<>"}'
    statements = [_statement(name, "wikibase-item", "wikibase-entityid", item) for name in ("P31", "P17")]
    statements.append(_statement("P569", "time", "time", time))
    calendar = pl.lit("http://www.wikidata.org/entity/Q1985727")
    description, country = pl.format("person born in {}", "born"), pl.col("land") + first_id
    filling = ["id", "name", description, pl.lit(5), country, "born", calendar]
    with_viaf = _line(*statements, _statement("P214", "external-id", "string", '"<>"'))
    line = pl.coalesce(_fill(with_viaf, *filling, "viaf"), _fill(_line(*statements), *filling))
    countries = lands.to_frame("name").with_row_index("number", first_id)
    with dump.open("wb") as out:
        pieces = [countries.select(_fill(_line(), pl.format("Q{}", "number"), "name", pl.lit("country")))]
        for lines in (*pieces, *(some.lazy().select(line) for some in people.iter_slices(200_000))):
            lines.lazy().collect().write_csv(out, include_header=False, quote_style="never")

    def as_known(frame: pl.DataFrame) -> list[Known]:
        return [Known(*row) for row in frame.select(Known._fields).iter_rows()]

    asked, owners = people.sample(rows, seed=0), defaultdict(list)
    for known in as_known(people.join(asked, on="name", how="semi")):
        owners[known.name.lower()].append(known)
    return sheet(as_known(asked), as_known(strangers.head(rows)), owners, rng, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a dump of made-up people, and a sheet of 10,000 of them.")
    parser.add_argument("dump", type=Path)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--names", type=int, default=5_000_000)
    options = parser.parse_args()
    # These ids lie between the real ones and those of the first copy that make_dump.py makes.
    made_up(options.dump, options.names, 10_000, first_id=140_000_000).write_csv(options.sheet)
