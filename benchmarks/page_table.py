"""Times the reading of redirects from made-up SQL tables.

python benchmarks/page_table.py FOLDER [--rows 10000000] [--row-per-line]
"""

import argparse
import os
import random
import resource
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from isal import igzip

COLUMNS = {
    "page": "page_id page_namespace page_title page_is_redirect page_is_new page_random page_touched "
    "page_links_updated page_latest page_len page_content_model page_lang",
    "redirect": "rd_from rd_namespace rd_title rd_interwiki rd_fragment",
}
EVERY = 25  # about one page in 25 is a redirect


def write_table(path: Path, table: str, rows: Iterator[str], between: str) -> None:
    fields = "".join(f"  `{name}` varbinary(255),\n" for name in COLUMNS[table].split())
    with igzip.open(path, "wt") as file:
        file.write(f"CREATE TABLE `{table}` (\n{fields}  PRIMARY KEY (`id`)\n) ENGINE=InnoDB;\n")
        while some := list(islice(rows, 8000)):
            file.write(f"INSERT INTO `{table}` VALUES {between.join(some)};\n")


def page_row(number: int) -> str:
    times = f"'2026{random.randrange(10**10):010}','2026{random.randrange(10**10):010}'"
    rest = f"{random.random():.12f},{times},{random.randrange(2 * 10**9)},{random.randrange(10**5)}"
    return f"({number},0,'Q{number}',{int(number % EVERY == 0)},0,{rest},'wikibase-item',NULL)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the tables are written")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--row-per-line", action="store_true", help="the layout since October 2026")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    page, redirect = (args.folder / f"wikidatawiki-20260920-{table}.sql.gz" for table in COLUMNS)
    between = ",\n" if args.row_per_line else ","
    write_table(page, "page", map(page_row, range(1, args.rows + 1)), between)
    targets = (f"({number},0,'Q{number - 1}','','')" for number in range(EVERY, args.rows + 1, EVERY))
    write_table(redirect, "redirect", targets, between)

    os.environ["POLARS_MAX_THREADS"] = "1"  # as in a job; Polars reads this when it is imported
    started = time.process_time()
    from wikidata_parquet.sources.redirects.sql_rows import read_redirects

    found = sum(map(len, read_redirects(redirect, page)))
    seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert found == args.rows // EVERY, found
    print(f"{args.rows:,} pages, {found:,} redirects: {seconds:.1f} CPU seconds, {peak / 1000:.0f} MB (on Linux)")


if __name__ == "__main__":
    main()
