"""Tells how a dump is compressed from its first bytes. Its name may be wrong, because browsers decompress downloads."""

import re
from typing import Literal

from wikidata_parquet.errors import UserError

Compression = Literal["plain", "gz", "bz2"]

_OTHER_FORMATS = {
    rb"\x28\xb5\x2f\xfd": "compressed with zstd. Decompress it first",
    # Both formats allow a "skippable frame" at the start. pzstd writes one.
    rb"[\x50-\x5f]\x2a\x4d\x18": "compressed with zstd (or lz4). Decompress it first",
    rb"\x04\x22\x4d\x18|\x02\x21\x4c\x18": "compressed with lz4. Decompress it first",
    rb"\xfd7zXZ": "compressed with xz. Decompress it first",
    rb"\x5d\0\0": "compressed with lzma. Decompress it first",
    rb"LZIP": "compressed with lzip. Decompress it first",
    rb"\x89LZO": "compressed with lzop. Decompress it first",
    rb"\x1f\x9d": "compressed with compress. Decompress it first",
    rb"\xff\x06\0\0sNaP|\x82SNAPPY": "compressed with Snappy. Decompress it first",
    rb"\x78[\x01\x9c\xda]": "compressed with zlib. Decompress it first",
    rb"PK\x03\x04": "a zip archive. Decompress it first",
    rb"7z\xbc\xaf": "a 7z archive. Decompress it first",
    rb"Rar!": "a RAR archive. Decompress it first",
    rb"PAR1": "a Parquet file. For the Parquet mirror, give the folder that holds its files",
}


def compression_of(head: bytes, name: str) -> Compression:
    for magic, description in _OTHER_FORMATS.items():
        if re.match(magic, head):
            raise UserError(f"the source {name} is {description}. A dump is read as plain text, gzip or bzip2.")
    return "bz2" if head.startswith(b"BZh") else "gz" if head.startswith(b"\x1f\x8b") else "plain"
