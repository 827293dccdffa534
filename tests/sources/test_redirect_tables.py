"""Redirects from the SQL tables `page` and `redirect`."""

import gzip

import pytest

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.redirects import sql_rows

PAGES = [
    "(7,1,'wikibase-item',0,'Q1')",
    "(8,0,NULL,0,'Q2')",
    r"(9,1,'it\'s, odd',0,'Q3')",
    r"(10,1,NULL,4,'odd\\\'),(7,1,NULL,0,\'Q9\')')",
    "(11,1,NULL,120,'P5')",
    "(12,1,NULL,146,'L5')",
    "(13,1,NULL,1,'Q13')",
]
TARGETS = [f"({page},{place},'',NULL)" for page, place in [
    (7, "0,'Q70'"), (8, "0,'Q80'"), (9, "0,'Q90'"), (10, "0,'Q1'"), (11, "120,'P50'"), (12, "146,'L6'"), (13, "1,'Q1'"),
]]  # fmt: skip


def write_table(path, columns, rows, between=","):
    fields = "".join(f"  `{name}` varbinary(255) NOT NULL,\n" for name in columns.split())
    sql = f"CREATE TABLE `{path.name}` (\n{fields}  KEY `x` (`y`)\n);\nINSERT INTO `x` VALUES {between.join(rows)};\n"
    path.write_bytes(gzip.compress(sql.encode()))
    return path


def read(folder, between=",", title="page_title"):
    pages = write_table(folder / "page", f"page_id page_is_redirect model page_namespace {title}", PAGES * 9, between)
    targets = write_table(folder / "redirect", "rd_from rd_namespace rd_title wiki fragment", TARGETS, between)
    found = sql_rows.read_redirects(targets, pages)
    return [pair for some in found for pair in zip(some.ids.to_pylist(), some.targets.to_pylist(), strict=True)]


@pytest.mark.parametrize("between", [",", ",\n"])
def test_only_redirects_of_entities_are_read_wherever_blocks_end(tmp_path, monkeypatch, between):
    for size in range(330, 370):
        monkeypatch.setattr(sql_rows, "_BLOCK_BYTES", size)
        assert read(tmp_path, between) == [("Q1", "Q70"), ("Q3", "Q90"), ("P5", "P50"), ("L5", "L6")] * 9


def test_a_missing_column_is_named(tmp_path):
    with pytest.raises(UserError, match="`page` cannot be read .*no column page_title"):
        read(tmp_path, title="name")


@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: data[:40] + data[60:], lambda data: b""])
def test_a_damaged_table_is_refused(tmp_path, damage):
    read(tmp_path)
    (tmp_path / "page").write_bytes(damage((tmp_path / "page").read_bytes()))
    with pytest.raises(UserError, match="`page` cannot be read"):
        list(sql_rows.read_redirects(tmp_path / "redirect", tmp_path / "page"))
