"""A loopback Xet server, with just enough of the protocol for the real client to upload.

It throws the uploaded chunks away. When an upload ends, it finds the files under a local folder by their SHA-256, and
hands them to the Hub's stand-in.
"""

import hashlib
import json
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.hub_standin import read_chunks


class XetServer(ThreadingHTTPServer):
    def __init__(self, hub, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.hub, self.folder = hub, folder
        self.requests = Counter()  # by kind: "xorbs" are blocks of chunks, and "shards" list the files
        self.answers = {"xorbs": [], "shards": []}  # pairs of status and JSON, to give before the normal answer
        self.seconds_per_mb = 0

    def hand_over(self, shard):
        for path in self.folder.rglob("*.parquet"):
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").digest()
                # A shard stores a hash as four little-endian numbers.
                if b"".join(sha256[start : start + 8][::-1] for start in range(0, 32, 8)) in shard:
                    file.seek(0)
                    stored = self.hub.store(read_chunks(file, path.stat().st_size))
                    for repo in self.hub.repos.values():
                        self.hub.new_file(repo, *stored, lfs=True)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        kind = "xorbs" if "/xorbs/" in self.path else "shards" if self.path.endswith("/v2/shards") else None
        shard = b""
        for chunk in read_chunks(self.rfile, int(self.headers.get("Content-Length", 0))):
            time.sleep(self.server.seconds_per_mb * len(chunk) / 1e6)
            shard += chunk if kind == "shards" else b""
        self.server.requests[kind] += 1
        if kind is None:
            self._answer(404, {})
        elif self.server.answers[kind]:
            self._answer(*self.server.answers[kind].pop(0))
        elif kind == "xorbs":
            self._answer(200, {"was_inserted": True})
        else:
            self.server.hand_over(shard)
            self._answer(200, {"type": "result", "result": 1})

    def do_GET(self):
        self._answer(404, {})

    def _answer(self, status, value):
        body = json.dumps(value).encode() + b"\n"
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_xet(hub, folder):
    """`hub` is the LoopbackHub whose tokens are to name this server."""
    with XetServer(hub.server.hub, folder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub.configure(xet_url=f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()
