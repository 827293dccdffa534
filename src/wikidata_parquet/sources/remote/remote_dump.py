"""A dump file on a web server. Its chunks are downloaded by byte range, so it is never whole on disk."""

from collections.abc import Mapping
from io import BufferedReader
from typing import BinaryIO, ClassVar

from wikidata_parquet.sources.dumps.dump import Dump
from wikidata_parquet.sources.source import Access, Coverage, Source


class RemoteDump(Dump, frozen=True, kw_only=True, tag="remote dump"):
    url: str
    version: str  # its ETag and Last-Modified, which can change while the bytes do not

    # With small chunks, the first arrives soon and the last is soon converted.
    least_chunks_per_core: ClassVar[int] = 8

    def downloads_for(self, chunk: int) -> range:
        """A chunk's last line runs on into the next chunk."""
        return range(chunk, min(chunk + 2, self.chunks))

    def readers_of(self, chunk: int) -> range:
        """A gzip member can be longer than many chunks, so any earlier chunk may read on into this one."""
        return range(chunk + 1)

    def download(self, chunk: int, access: Access) -> None:
        from wikidata_parquet.sources.remote.downloads import download_range

        download_range(self, self.span(chunk), access.downloaded(chunk), access.settings.contact)

    def open(self, access: Access) -> BinaryIO:
        from wikidata_parquet.sources.remote.downloads import DownloadedDump

        return BufferedReader(DownloadedDump(self, access))

    def _needs_bracket(self, read: Coverage) -> bool:
        return read.opened or super()._needs_bracket(read)

    def was_edited(self, planned: Source, crcs: Mapping[int, int], access: Access) -> bool:
        from wikidata_parquet.sources.remote.downloads import current_crc, current_version

        if planned == self and current_version(self, access.settings.contact) == self.version:
            return False
        return any(current_crc(self, chunk, access.settings.contact) != crc for chunk, crc in crcs.items())
