import pytest

from wikidata_parquet import UserError
from wikidata_parquet.reader.id_lists import read_ids


def ids_of(content, tmp_path):
    (path := tmp_path / "ids.txt").write_bytes(content)
    return read_ids(str(path))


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
        (b"label,item\nAdams,Q42\nBerlin\n", "line 3, column 2: '' is no id"),
        (b'item,label\nQ42,"Adams\nQ5,human\n', "quotes are amiss"),
        (b"42\n", "line 1: '42' is no id"),
        (b"Adams,Q42\n", "an id first on each line"),
        (b"https://example.org/entity/Q42\n", "is no id"),
        ("Q42\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_what_is_no_id_is_refused_with_its_line(content, message, tmp_path):
    with pytest.raises(UserError, match=message):
        ids_of(content, tmp_path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"none\.txt cannot be read"):
        read_ids(str(tmp_path / "none.txt"))
