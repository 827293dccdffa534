"""Made-up days of edits, served on loopback as Wikimedia would serve them, and the right answer."""

import bz2
import gzip
import hashlib
import random
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from unittest import mock

from support import make_changes, serve_wikimedia
from support.check_release import assert_faithful, redirect_faults
from support.dumps import item, random_entities, write_dump

DAYS = ["20260927", "20260928", "20260929", "20260930"]  # the dump is of the second


@dataclass
class Wikimedia:
    root: Path
    url: str

    @property
    def config(self):
        return {"dumps_url": f"{self.url}/wikidatawiki/entities", "api_url": f"{self.url}/w/api.php"}

    @property
    def dump(self):
        return self.root / "wikidatawiki/entities/20260928/wikidata-20260928-all.json.gz"

    @property
    def tables(self):
        return self.root / "wikidatawiki/20260920"

    @property
    def changes(self):
        return self.root / "other/incr/wikidatawiki"

    @property
    def expected(self):
        return next((self.root / "expected").glob("*.gz"))

    def day_file(self, day):
        return next((self.changes / day).glob("*.bz2"))

    def rewrite(self, day, change):
        """Changes the XML of a day, and its published checksum with it."""
        path = self.day_file(day)
        path.write_bytes(bz2.compress(change(bz2.decompress(path.read_bytes()))))
        checksum = hashlib.md5(path.read_bytes()).hexdigest()
        next(path.parent.glob("*md5sums.txt")).write_text(f"{checksum} *{path.name}")

    def assert_redirects(self, release, when):
        expected = self.root / f"expected/redirects-{when}.tsv"
        assert not list(redirect_faults(release / "wikidata-redirects", expected))

    def assert_current(self, release):
        assert_faithful(self.expected, release)
        self.assert_redirects(release, "after")


def make_days(folder, seed, count=160):
    """With fewer entities, the rare events would remove too many for an update to become the newest release."""
    entities = [one | {"lastrevid": one["lastrevid"] % 10**9} for one in random_entities(random.Random(seed), count)]
    datatypes = {"P1": "string", "P2": "string", "P31": "wikibase-item"}
    properties = [item(id_, type="property", datatype=datatype) for id_, datatype in datatypes.items()]
    dump = write_dump(folder / "start.json", properties + [one for one in entities if one["type"] == "item"])
    with mock.patch("sys.argv", ["", str(dump), str(folder), "--days=2", "--share=0.2", f"--seed={seed}"]):
        make_changes.main()
    return folder


def write_redirect_tables(folder, targets, date="20260920"):
    """Writes the two SQL tables in which each of some ids of items or lexemes redirects to its target."""
    pages, redirects = [], []
    for number, (id_, target) in enumerate(targets.items(), 1):
        namespace = 146 if id_.startswith("L") else 0
        pages.append(f"({number},{namespace},'{id_}',1)")
        redirects.append(f"({number},{namespace},'{target}','')")
    folder.mkdir(parents=True)
    for name, columns, rows in [
        ("page", "page_id page_namespace page_title page_is_redirect", pages),
        ("redirect", "rd_from rd_namespace rd_title rd_interwiki", redirects),
    ]:
        fields = "".join(f"  `{column}` varbinary(255),\n" for column in columns.split())
        sql = f"CREATE TABLE `{name}` (\n{fields});\nINSERT INTO `{name}` VALUES {','.join(rows)};\n"
        (folder / f"wikidatawiki-{date}-{name}.sql.gz").write_bytes(gzip.compress(sql.encode(), mtime=0))
    make_changes.write_sums(folder, f"wikidatawiki-{date}")
    return folder


@contextmanager
def serve(root):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(serve_wikimedia.Handler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Wikimedia(root, f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
