"""The made-up world with more people, places and works, for the commands that ask questions."""

from reader.world import BY_ID, full, moment, place, says
from support.dumps import URI, by_property, snak, statement, term


def text(property_, value, rank="normal"):
    return statement(snak(property_, "string", value, datatype="external-id"), rank)


def dated(property_, day, precision=11, rank="normal"):
    return statement(moment(property_, day, precision), rank)


def pages(**titles):
    return {"sitelinks": {site: {"site": site, "title": title, "badges": []} for site, title in titles.items()}}


def extended(id_, *statements, **fields):
    claims = by_property(statements, lambda one: one["mainsnak"]["property"])
    return BY_ID[id_] | {"claims": BY_ID[id_]["claims"] | claims} | fields


ON_THE_MOON = place(1.5, 2.5, None)
ON_THE_MOON["mainsnak"]["datavalue"]["value"]["globe"] = URI + "Q405"
UNKNOWN_JOB = statement({"snaktype": "somevalue", "property": "P106", "datatype": "wikibase-item"})

ADDED = [
    extended(
        "Q42",
        UNKNOWN_JOB,
        says("P106", "Q36180"),
        says("P106", "Q33999"),
        says("P27", "Q145"),
        text("P214", "113230702"),
        text("P214", "5", "deprecated"),
        text("P2002", "DouglasAdams"),
        **pages(enwiki="Douglas Adams", dewiki="Douglas Adams", be_x_oldwiki="Дуглас Адамз", enwikiquote="DNA"),
    ),
    extended("Q64", says("P131", "Q183"), **pages(enwiki="Berlin", dewiki="Berlin")),
    extended("Q183", says("P131", "Q64")),
    extended("Q900", text("P356", "10.1000/AB<C>"), dated("P577", "+2020-00-00", 9)),
    full("Q36180", labels={"en": "writer", "de": "Autor"}),
    full("Q10", says("P31", "Q5"), says("P27", "Q145"), says("P27", "Q183", "preferred"), labels={"en": "BERLIN"})
    | pages(enwiki="BERLIN"),
    full("Q11", says("P31", "Q5"), dated("P569", "-0044-03-15"), labels={"en": "=1+1"})
    | pages(enwiki="Who? 100% & Café"),
    full("Q12", says("P31", "Q5"), dated("P569", "+1900-02-31"), text("P356", "10.1000/MiXed")) | pages(enwiki="Who"),
    full("Q13", ON_THE_MOON, dated("P569", "-13798000000-00-00", 3), aliases={"mul": [term("mul", "İzmir's \x1b")]}),
    full("P214", text("P1630", "https://viaf.org/viaf/$1/")) | {"datatype": "external-id"},
]
PEOPLE = list((BY_ID | {entity["id"]: entity for entity in ADDED}).values())
