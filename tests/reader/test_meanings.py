"""Units, calendars, the present and merged ids mean the same in every command."""

import csv
import random
import re
import runpy
import sys
from pathlib import Path

import geopandas
import pandas as pd
import polars as pl
import pytest

from reader.test_docs import RECIPES, blocks
from support.builds import SHARED, build, needs_shared, rows
from support.check_release import read_entities
from support.dumps import item, write_dump
from support.wikimedia import write_redirect_tables
from wikidata_parquet import UserError, copy, open_release
from wikidata_parquet.reader import progress

DUMP = Path(__file__).with_name("answers.ndjson")
MERGED = {"Q1190": "Q1100", "Q1191": "Q1101", "Q1194": "Q1102"}
TABLES = "entities,labels,aliases,descriptions,links,claims,claims_labels,redirects"


@pytest.fixture(scope="module", params=[",triples,qualifiers", ""], ids=["all tables", "only claims"])
def answers(tmp_path_factory, request):
    root = tmp_path_factory.mktemp("answers")
    return build(
        root, source=DUMP, redirects=write_redirect_tables(root / "sql", MERGED), tables=TABLES + request.param
    )


def shown(command, folder, arguments):
    done = command("table", folder, *arguments.split())
    assert done.status == 0, done.err
    return [line.replace("\t", "|") for line in done.out.splitlines()[1:]], done.err


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("Q200 --columns P2046,P2046.unit", "Q201|52000000.0|Q25343 Q202|3100000.0|Q25343 Q203|9000.0|Q25343"),
        ("Q200 --columns P2046.text,P2046.written_unit", "Q201|+52|Q712226 Q202|+310|Q35852 Q203|+9000|Q25343"),
        ("Q100 --columns P17,P1082", "Q103|Q102|54000.0 Q104|Q102|9000.0"),
        ("Q300 --columns P569,P569.year", "Q301|| Q302|2000-01-01|2000 Q303|| Q304|| Q305|1802-03-01|1802 Q306||"),
        ("Q400 --columns P585", "Q401|1616-05-03 Q402|1616-04-23 Q403|1700-03-11 Q404|1643-01-04"),
        ("Q600 --columns P625.latitude", "Q601| Q602|48.9 Q603|38.9"),
        ("Q600 --columns P625.latitude,P625.globe", "Q601|51.6|Q405 Q602|48.9|Q2 Q603|38.9|Q2"),
        ("Q1190 --columns P50,P50.label", "Q1110|Q1101|Writer Q1111|Q1101|Writer"),
    ],
)
def test_a_cell_means_what_it_seems_to(command, answers, arguments, expected):
    assert shown(command, answers, f"--instance-of {arguments}")[0] == expected.split()


def test_empty_cells_are_counted_and_text_is_in_the_language_asked(command, answers):
    assert "Empty cells: 4." in shown(command, answers, "--instance-of Q300 --columns P569")[1]
    assert shown(command, answers, "--property P1448 -l de --columns P1448")[0] == ["Q700|Republik Seeland"]
    by_code = [open_release(answers).table("aliases", code, sitelinks="nowiki") for code in ("no", "nb")]
    assert by_code[0].equals(by_code[1])
    assert by_code[0]["aliases"].list.len().sum()


def test_what_is_printed_can_be_asked_for(answers):
    release = open_release(answers)
    for name in ("P569", "P571", "P585", "P2046"):
        for id_, printed in release.table(name, properties=name).drop_nulls().cast(pl.String).rows():
            known = re.sub("(-01)+$", "", printed)  # a month or day may be unknown, and a condition asks for no more
            assert id_ in release.subset(properties={name: known})
    assert release.subset(properties={"P571": "-0752"}).to_list() == ["Q501"]
    assert release.subset(properties={"P585": "+1616-04-23T00:00:00Z"}).to_list() == ["Q401", "Q402"]


def amount(text, unit, **qualifiers):
    value = {"amount": text, "unit": f"http://www.wikidata.org/entity/{unit}"}
    snak = {"snaktype": "value", "property": "P1", "datavalue": {"type": "quantity", "value": value}}
    return {"mainsnak": snak, "rank": "normal", "type": "statement"} | qualifiers


def until(year):
    value = {"time": f"+{year}-00-00T00:00:00Z", "precision": 9, "timezone": 0, "before": 0, "after": 0}
    value["calendarmodel"] = "http://www.wikidata.org/entity/Q1985727"
    snak = {"snaktype": "value", "property": "P582", "datavalue": {"type": "time", "value": value}}
    return {"qualifiers": {"P582": [snak]}}


def test_another_currency_needs_its_unit_and_an_end_in_the_future_is_no_end(tmp_path):
    prices = [item("Q1", amount("+5", "Q4916")), item("Q2", amount("+7", "Q4917"))]
    prices.append(item("Q3", amount("+1", "Q4916", **until(2020)), amount("+2", "Q4916", **until(2030))))
    source = write_dump(tmp_path / "prices-20260928.json", prices)
    release = open_release(build(tmp_path, source=source))
    assert release.table("P1", properties="P1")["P1"].to_list() == [5, None, 2]
    assert release.table("P1,P1.unit", properties="P1").row(1) == ("Q2", 7, "Q4917")
    without = open_release(build(tmp_path, source=source, tables="triples", release="bare"))
    with pytest.raises(UserError, match=r"to tell which is current. Ask for all of them, as P1\[\]"):
        without.table("P1", properties="P1")
    assert without.table("P1[]", ids="Q3")["P1[]"].to_list() == [[1, 2]]


def test_a_merged_id_stands_for_its_target_whether_typed_or_stored(answers):
    release = open_release(answers)
    assert release.subset(properties={"P50": "Q1194"}).to_list() == ["Q1113"]
    assert release.subset(points_to="Q1101").to_list() == ["Q1110", "Q1111"]
    for typed in ("Q1190", "q1100", "wd:Q1100"):
        found = release.sql("FROM instances(?) ORDER BY id", [typed])["id"].to_list()
        assert found == release.subset(instance_of=typed, subclasses=False).to_list() == ["Q1110", "Q1111"]
    assert release.sql("SELECT label('Q1191'), label('Q1191', 'de-CH'), resolve('Q1191')").row(0) == (
        *("Writer", "Writer", "Q1101"),
    )
    with pytest.raises(UserError, match="has no Q987654321"):
        release.subset(properties={"P50": "Q987654321"})
    for query, message in {
        "FROM instances('Q987654321')": "has no Q987",
        "SELECT label('Q1', 'xx')": "no language",
    }.items():
        with pytest.raises(UserError, match=message):
            release.sql(query)


def test_a_distance_is_in_km_and_only_on_earth(answers):
    query = "SELECT distance_km(coordinate, 49.9, 10.6) FROM triples WHERE id IN ('Q601', 'Q602') AND property = 'P625'"
    assert open_release(answers).sql(f"{query} ORDER BY id").to_series().to_list() == [
        None,
        pytest.approx(111.195, 1e-5),
    ]


def test_what_is_written_opens_in_pandas_geopandas_and_a_spreadsheet(command, answers, tmp_path):
    command("table", answers, "--instance-of", "Q500", "--columns", "P571,P571[],P625", "-o", tmp_path / "a.parquet")
    for read in (pd.read_parquet, geopandas.read_parquet):
        assert [one.year for one in read(tmp_path / "a.parquet")["P571"]] == [-752, -751, 1901]
    query = "SELECT '+5', '-0753-00-00T00:00:00Z', '=1+1', '+1+1'"
    for name, delimiter in (("a.csv", ","), ("a.tsv", "\t")):
        command("sql", answers, query, "-o", tmp_path / name)
        cells = list(csv.reader((tmp_path / name).read_text().splitlines(), delimiter=delimiter))[1]
        assert cells == ["+5", "-0753-00-00T00:00:00Z", "'=1+1", "'+1+1"]
    assert command("sql", answers, query).out.endswith("\t=1+1\t+1+1\n")


def test_escape_codes_do_not_reach_a_terminal_and_a_log_gets_plain_lines(command, answers, monkeypatch, tmp_path):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    logged = command("verify", answers).err
    assert " of " in logged
    assert not re.search("[\r\x1b]", logged)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr(sys.stdout.buffer, "isatty", lambda: True)
    query = 'SELECT chr(27) || 1 AS "\x1b[2J"'
    for arguments in ([query], [query, "--format", "tsv"], ['FROM "\x1b[2J"']):
        done = command("sql", answers, *arguments)
        assert "\\x1b[2J" in done.out + done.err
        assert "\x1b" not in done.out + done.err


def test_the_text_recipe_says_when_a_fact_held_and_no_more_than_is_known(answers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe = blocks(RECIPES["Data for machine learning"], "python")[-1].replace(
        "instances('Q515')", "(SELECT id FROM entities)"
    )
    exec(recipe, {"db": open_release(answers).duckdb()})
    texts = dict(pl.read_parquet("texts-*.parquet").rows())
    assert "Old Union (until 1991-12-25). P17: New Republic (from 1991-12-26). P1082: 812 (in 1897)" in texts["Q103"]
    dates = [texts[id_].rpartition("P569: ")[2] for id_ in ("Q301", "Q303", "Q304", "Q305")]
    assert dates == ["century 20", "the 1950s", "century 1 BCE", "1802-03"]


def test_a_subset_answers_as_the_whole_release_does(answers, folder, tmp_path):
    for number, (source, chosen, column) in enumerate([(folder, "Q515", "P17.label"), (answers, "Q1190", "P50")]):
        part = open_release(copy(source, tmp_path / str(number), instance_of=chosen).location)
        whole = open_release(source).table(column, instance_of=chosen)
        assert len(whole) == len(part.scan("entities").collect()) > 1
        assert part.table(column, instance_of=chosen).equals(whole)
        assert part.sql("FROM instances(?) ORDER BY id", [chosen])["id"].equals(whole["id"])


def test_a_property_of_senses_alone_says_how_to_ask(tmp_path):
    release = open_release(build(tmp_path, source="sample"))
    with pytest.raises(UserError, match="only lexemes, forms or senses have P5137") as refusal:
        release.subset(properties="P5137")
    assert len(release.sql(str(refusal.value).partition("instead: ")[2]))


def test_random_conditions_choose_the_same_entities_everywhere(scattered, tmp_path):
    rng, whole = random.Random(0), open_release(scattered.folder)
    bare = open_release(copy(scattered.folder, tmp_path / "bare", tables="entities,labels,claims,links").location)
    is_entity = pl.col("value_type") == "wikibase-entityid"
    uses = whole.scan("claims").filter(is_entity, "truthy").select("property", "value").collect().rows()
    for number in range(5):
        (one, _), (_, value) = rng.choice(uses), rng.choice([use for use in uses if use[0] == "P31"])
        conditions = {"properties": one, "instance_of" if number % 2 else "not_instance_of": value}
        query = f"""SELECT DISTINCT id FROM triples {"SEMI" if number % 2 else "ANTI"} JOIN instances($class) USING (id)
            WHERE property = $one AND rank <> 'deprecated' ORDER BY id"""
        expected = whole.subset(**conditions).to_list()
        for release in (whole, bare):
            assert (
                release.subset(**conditions).to_list()
                == release.table("label", **conditions)["id"].to_list()
                == expected
            )
            assert release.sql(query, {"class": value, "one": one})["id"].to_list() == expected
        if expected:
            copied = open_release(copy(bare.location, tmp_path / str(number), **conditions).location)
            assert sorted(copied.scan("entities").collect()["id"]) == copied.subset(**conditions).to_list() == expected


def unnested(release):
    claims = [row for repo in ("claims", "scholar-claims") for row in rows(release, f"wikidata-{repo}")]
    of_statement = (
        {"id": one["id"], "position": one["position"], "statement_property": one["property"]} for one in claims
    )
    each = [keys | snak for keys, one in zip(of_statement, claims, strict=True) for snak in one["qualifiers"]]
    return sorted(repr({name: value for name, value in row.items() if name != "hash"}) for row in each)


def test_qualifiers_are_the_unnested_claims_after_a_build_a_copy_and_updates(scattered, tmp_path):
    file = write_dump(
        tmp_path / "more.json",
        [one | {"claims": {}} for one in scattered.entities[:99]]
        + [item("Q9999999", amount("+1", "Q1", **until(2020)))],
    )
    without = copy(scattered.folder, tmp_path / "old", tables=TABLES.replace("redirects", "triples")).location
    releases = [scattered.folder, Path(copy(scattered.folder, tmp_path / "some", properties="P31").location)]
    releases += [build(tmp_path / str(n), source=file, base=base) for n, base in enumerate([scattered.folder, without])]
    for release in releases:
        found = [row for repo in ("qualifiers", "scholar-qualifiers") for row in rows(release, f"wikidata-{repo}")]
        assert sorted(map(repr, found)) == unnested(release) != []
        assert not list(open_release(release).differences())


@needs_shared
def test_real_values_mean_what_they_do_in_the_query_service(real_release):
    reference = runpy.run_path(str(SHARED.parent / "tools/to_rdf.py"))
    release, expected = open_release(real_release("entities.json.bz2")), {}
    for entity in read_entities(SHARED / "entities.json.bz2"):
        for position, one in enumerate(one for some in (entity.get("claims") or {}).values() for one in some):
            written = one["mainsnak"].get("datavalue", {})
            if (meaning := meaning_of(written.get("type"), written.get("value"), reference)) is not NotImplemented:
                expected[entity["id"], position] = meaning
    found = release.sql(
        """SELECT id, position, property, truthy, value_type, to_date(time), standard_amount(quantity),
        standard_unit(quantity), to_point(coordinate) FROM triples
        WHERE value_type IN ('time', 'quantity', 'globecoordinate') ORDER BY id, position"""
    ).with_columns(pl.col(pl.Date).cast(pl.String))
    by_cell = {}
    for id_, position, name, is_truthy, kind, day, number, unit, point in found.rows():
        meaning = {"time": day, "quantity": (number, unit), "globecoordinate": point}[kind]
        assert meaning == expected.pop((id_, position)), (id_, position)
        if is_truthy:
            by_cell.setdefault((name, kind), {}).setdefault(id_, []).append(meaning)
    assert not expected
    assert len(found) > 10_000
    for (name, kind), cells in by_cell.items():
        table = release.table([f"{name}[]", *([f"{name}[].unit"] if kind == "quantity" else [])], ids=list(cells))
        table = table.with_columns(pl.col(pl.List(pl.Date)).cast(pl.List(pl.String)))
        lists = {id_: list(zip(*more, strict=True)) if more[1:] else more[0] for id_, *more in table.rows()}
        assert lists == cells, name


def meaning_of(kind, value, reference):
    if kind == "time":
        day = re.match(r'"(-?\d+-\d\d-\d\d)T.*dateTime', reference["moment"](value))
        return day[1] if day and value["precision"] >= 9 else None
    if kind == "quantity":
        unit = value["unit"].rpartition("/")[2] if value["unit"] != "1" else "Q199"
        factor, standard = reference["UNITS"].get(unit, (1, unit))
        return pytest.approx(float(reference["Decimal"](value["amount"]) * factor), rel=1e-14), standard
    if kind == "globecoordinate":
        point = {name: value[name] for name in ("longitude", "latitude")}
        return point if (value.get("globe") or "/Q2").endswith("/Q2") else None
    return NotImplemented
