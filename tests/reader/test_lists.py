import pytest

from wikidata_parquet import UserError
from wikidata_parquet.reader.lists.id_lists import read_ids
from wikidata_parquet.reader.lists.text_lists import read_texts
from wikidata_parquet.reader.lists.user_files import UserFile


def ids_of(content, tmp_path):
    (path := tmp_path / "ids.txt").write_bytes(content)
    return read_ids(UserFile.at(path)).to_list()


@pytest.mark.parametrize(
    "content",
    [
        b"Q42\nP31",
        b"\xef\xbb\xbfQ42\r\n\r\n  p31 \r\n",
        b"\xef\xbb\xbfQ42\n\xef\xbb\xbfP31\n",
        b"q42\rP31\r",
        b"Q42, P31\n",
        b'"Q42"\n""\n"P31"\n',
        b"# people\nQ42\n# properties\nP31\n",
        b"http://www.wikidata.org/entity/Q42\nhttps://www.wikidata.org/wiki/Property:P31#P2302\n",
        b"?item\n<http://www.wikidata.org/entity/Q42>\nwdt:P31\n",
        b"https://www.wikidata.org/wiki/Special:EntityData/Q42.json\nwd:P31\n",
        b"item,class\nQ42,Q5\nP31,Q18616576\n",
        b"Q42;Douglas No\xebl Adams\n;\nP31;instance of\n",
        b'sep=;\nlabel;item\n#42;Q42\n# a comment\n"instance;\nQ5";P31\n',
        b'?label\t?item\n"Adams"@en\t<http://www.wikidata.org/entity/Q42>\n"is a\tP31\n',
        b"Q42\tP53\ten\nP31\t\t\n",
        b"Q42,Q5,one\n,Q6,two\nP31,Q5,three\n",
        b'"?a"\t"?b"\n"x"\t"<wd:Q42>"\n"y"\t"<wd:P31>"\n',
        b"Q42,p53\nP31,BRCA1\n",
        b"model,item\nQ7,http://www.wikidata.org/entity/Q42\nQ3,http://www.wikidata.org/entity/P31\n",
        b"gene,item\np53,http://www.wikidata.org/entity/Q42\nBRCA1,http://www.wikidata.org/entity/P31\n",
        b"gene,thing\np53,Q42\nBRCA1,P31\n",
        b"model item\nQ7 Q42\nQ3 P31\n",
        b"qid,P31,Len\nQ42,Q5,one\nP31,Q5,two\n",
        b"P31,thing\nQ5,Q42\nQ5,P31\n",
        b"name,thing\nunmatched,\none,Q42\ntwo,P31\n",
        b"Q42\n#N/A\nP31\n",
        b"Report for Q3 2026;\nExported;today\n;\nname;qid\none;Q42\ntwo;P31\n",
        b"My list\n\nthing\nQ42\nP31\n",
        b"name,qid\none,Q42\nname,qid\ntwo,P31\n",
        b'[{"item": "http://www.wikidata.org/entity/Q42", "n": "1"}, {"n": "2"}, {"item": "P31"}]',
        b'{"head": {}, "results": {"bindings": [{"a": {"value": "Q42"}}, {"a": {"value": "P31"}}]}}',
        b'["Q42", "P31"]',
    ],
)
def test_a_list_as_people_save_it_gives_the_same_ids(content, tmp_path):
    assert ids_of(content, tmp_path) == ["Q42", "P31"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Q42\n\nDouglas\n", "line 3: 'Douglas' is no id"),
        (b"Q4x2\nQ5\n", "line 1: 'Q4x2' is no id"),
        (b"Berlin\nParis\n", "line 1: 'Berlin' is no id"),
        (b"label,item\nAdams,Q42\nBerlin\n", "line 3: has no cell in the column 'item'"),
        (b'item,label\nQ42,"Adams\nQ5,human\n', "quotes do not match"),
        (b"42\n", "line 1: '42' is no id"),
        (b"Adams,Q42\n", "an id first on each line"),
        (b"https://example.org/entity/Q42\n", "is no id"),
        ("Q42\n".encode("utf-16"), "is UTF-16"),
        ("Q42\n".encode("utf-16-le"), "is UTF-16"),
        (b"PK\x03\x04", "is a spreadsheet"),
        (b'{"id": "Q42"}\n{"id": "Q5"}\n', "starts like JSON"),
        (b"Q 1\nQ2\n", "line 1: 'Q' is no id"),
        (b"one (Q1)\n", "line 1: 'one' is no id"),
        (b"one (Q1)\nQ2\n", "line 1: 'one' is no id"),
        (b"Berlin\n", "line 1: 'Berlin' is no id"),
        (b"Q1 Q2 Q3x\n", "'Q3x' is no id"),
        (b"name,thing\none,Q 1\ntwo,Q2\n", "line 2, column 'thing': 'Q 1' is no id"),
        (b"item,class\nQ1,Q5\nnone yet,Q5\n", "line 3, column 'item'"),
        (b"city,country\nQ64,Q183\n", "the columns 'city' and 'country'. Choose one with --column"),
    ],
)
def test_what_is_no_id_is_refused_with_its_line(content, message, tmp_path):
    with pytest.raises(UserError, match=message):
        ids_of(content, tmp_path)


def test_empty_cells_are_counted(command, folder):
    done = command("labels", folder, stdin=b"qid,name\n#N/A,a\nQ5,b\n,c\n")
    assert done[:2] == (0, "Q5\thuman\ten\n")
    assert "passed over 2 empty cells" in done.err


def test_a_column_can_be_chosen_by_name(command, folder):
    table = b"?city\t?country\nQ64\tQ183\n"
    assert command("labels", folder, "--column", "country", stdin=table).out == "Q183\tGermany\ten\n"
    assert "has no column 'land'. It has city, country" in command("get", folder, "--column", "land", stdin=table).err


@pytest.mark.parametrize("content", [b"", b"item\n", b"city,cityLabel\n", b"?city\n", b"[]"])
def test_a_result_without_rows_gives_no_ids(content, tmp_path):
    assert ids_of(content, tmp_path) == []


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"none\.txt cannot be read"):
        UserFile.at(tmp_path / "none.txt")


@pytest.mark.parametrize(
    "content",
    [
        b'name,qid\n"Adams, Douglas",Q42\n,Q5\nBerlin,Q64\n',
        b'\xef\xbb\xbfsep=;\r\nqid;name\r\nQ42;Adams, Douglas\r\nQ5;\r\nQ64;"Berlin"\r\n',
        b"My list\n\nqid|name\nQ42|Adams, Douglas\nQ5|\nQ64|Berlin\n",
        b"?qid\t?name\nQ42\tAdams, Douglas\nQ5\t\nQ64\tBerlin\n",
        b'[{"qid": "Q42", "name": "Adams, Douglas"}, {"qid": "Q5", "name": null}, {"qid": "Q64", "name": "Berlin"}]',
    ],
)
def test_a_table_that_gives_ids_gives_names_too(content):
    file = UserFile("sheet", content)
    assert read_ids(file).to_list() == read_ids(file, "QID").to_list() == ["Q42", "Q5", "Q64"]
    assert read_texts(file, "name") == read_texts(file, "NAME") == ["Adams, Douglas", None, "Berlin"]


def test_in_a_table_of_one_column_a_comma_is_text():
    file = UserFile("names.csv", b'name\nAdams, Douglas\n"Berlin"\n')
    assert read_texts(file, "name") == ["Adams, Douglas", "Berlin"]


@pytest.mark.parametrize(("size", "message"), [(33_000_000, "line of over 32 MB"), (10**9, "larger than 250 MB")])
def test_an_endless_line_is_refused_at_once(tmp_path, size, message):
    with (tmp_path / "ids").open("wb") as file:
        file.truncate(size)
    with pytest.raises(UserError, match=message):
        UserFile.at(tmp_path / "ids")


def test_an_argument_that_is_not_utf_8_is_named(command, folder):
    assert "is not UTF-8" in command("find", folder, "a\udcff").err
