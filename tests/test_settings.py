import datetime
import re
import tomllib

import msgspec
import pytest
import yaml
from packaging.requirements import Requirement
from snakemake.cli import parse_config

from support.builds import ROOT
from wikidata_parquet.errors import UserError
from wikidata_parquet.format.card import column_table
from wikidata_parquet.format.declaration import FORMAT_VERSION
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.settings import Settings, parse_settings, release_name


def typed(*entries):
    return parse_settings(parse_config(entries))


@pytest.mark.parametrize("entry", ["en,no,nan", "[en,no,nan]", "[en, no, nan]", "EN, no nan"])
def test_a_list_may_be_typed_in_any_usual_way(entry):
    assert typed(f"languages={entry}").selection.languages == ("en", "mul", "nan", "no")


def test_ignore_fields_adds_to_the_defaults():
    assert typed("ignore_fields=_id,redirects").ignore_fields == ("sitelinks.*.url", "redirects", "_id")


def test_words_survive_being_retyped():
    assert typed("languages=nan").languages == ("nan",)
    assert parse_settings(yaml.safe_load("languages: no")).languages == ("no",)
    assert parse_settings(yaml.safe_load("languages: [no, nan]")).languages == ("no", "nan")
    assert typed("release=20260928").release == "20260928"
    assert typed("release=!!str 1.10").release == "1.10"
    assert parse_settings({"source": datetime.date(2026, 9, 28)}).source == "20260928"
    assert [typed(f"private={word}").private for word in ("false", "False", "no", "yes")] == [False] * 3 + [True]
    assert {typed(f"redirects={word}").redirects for word in ("none", "None", "false", "no")} == {"none"}
    assert typed("limit_chunks=", "chunk_mb=auto", "tables=all") == Settings()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("langauges=en", "no setting `langauges`. Did you mean languages?"),
        ("tables=label", "Did you mean labels?"),
        ("release=1.10", "Quote it"),
        ("release=../up", "`release` cannot be '../up'"),
        ("release=latest", "taken"),
        ("languages=en/..", "no code"),
        ("languages=[]", "empty list"),
        ("part_mb=0", "`part_mb` cannot be 0"),
        ("part_mb=nan", "`part_mb` cannot be nan"),
        ("limit_chunks=1.5", "`limit_chunks` cannot be 1.5"),
        ("destination=", "has no value"),
        ("destination=hf://me/repo", "hf://OWNER and a `name`"),
        ("destination=s3://bucket", "Give a folder"),
        ("source=20261341", "no date"),
        ("bad_entities=skip", "`stop`, or `quarantine`"),
        ("source=-", "is a pipe"),
        ("ignore_fields=references", "'references', which the tables hold"),
        ("ignore_fields=claims.*.mainsnak.hash", "which the tables hold"),
        ("max_bad_percent=101", "`max_bad_percent` cannot be 101"),
        ("until=yesterday", "Give a day"),
        ("until=20260930", "only for source=changes"),
        ("base=published", "needs a `source`"),
        ("api_url=api.php", "Give a URL"),
        ("group_min_gb=30", "above `group_max_gb`"),
    ],
)
def test_a_mistake_is_named(entry, message):
    with pytest.raises(UserError, match=re.escape(message)):
        typed(entry)


@pytest.mark.parametrize(
    ("source", "release"),
    [
        ("wikidata-20260928-all.json.bz2", "20260928"),
        ("dump-2021-head.json.gz", "dump-2021-head"),
        ("my {dump} (1).NDJSON", "my-dump-1"),
        ("日本.json", "dump"),
        ("latest.json", "dump"),
    ],
)
def test_the_release_is_named_after_the_source(source, release):
    assert release_name(Settings(), source) == release
    assert release_name(Settings(limit_chunks=1), source) == f"{release}-trial"


def test_the_config_file_holds_every_setting_at_its_default():
    config = yaml.safe_load((ROOT / "config/config.yaml").read_text())
    assert set(config) == set(Settings.__struct_fields__)
    assert parse_settings(config) == Settings()


@pytest.mark.parametrize("example", ["public-release", "english", "trial"])
def test_the_examples_are_valid(example):
    assert parse_settings(yaml.safe_load((ROOT / f"config/{example}.yaml").read_text())) != Settings()


def test_the_manual_describes_the_settings_as_the_model_does():
    written = dict(re.findall(r"(?m)^(\w+): (.*)$", (ROOT / "config/config.yaml").read_text()))
    expected = [
        f"| `{field.name}` | `{written[field.name]}` | {field.type.__metadata__[-1].description} |"
        for field in msgspec.structs.fields(Settings)
    ]
    assert "\n".join(expected) in (ROOT / "config/README.md").read_text()


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_the_manual_describes_the_tables_as_they_are_declared(table):
    manual = (ROOT / "docs/tables.md").read_text()
    assert table.meaning in manual
    assert column_table(table, FORMAT_VERSION) in manual


def test_the_conda_environment_has_the_dependencies_in_their_tested_versions():
    needed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    tested = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines()[1:])
    pins = {f"{one.name}=={tested[one.name]}" for one in needed if tested[one.name] in one.specifier}
    environment = yaml.safe_load((ROOT / "envs/wikidata-parquet.yaml").read_text())
    assert {*environment["dependencies"][-1]["pip"], f"snakemake=={tested['snakemake']}"} == pins
