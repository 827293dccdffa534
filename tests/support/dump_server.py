"""A dump server on loopback, with listings, ranges, and the ways in which real ones fail."""

import hashlib
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class DumpServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.faults = []  # for the next requests of a range: a status, "cut", "redirect" or None
        self.linked_only = set()  # files that are listed, and answer 404
        self.serves_ranges = True
        self.host = ""  # part of each ETag, as where several machines serve one name
        self.bytes_per_second = None  # for each connection
        self.requests = self.bytes_served = self.connections = self.most_connections = 0
        self.agents = set()
        self.credentials = set()  # the Authorization header and the query of each request
        self.lock = threading.Lock()

    def add(self, folder, name, content, finished=True):
        self.files[f"/{folder}/{name}"] = content
        sums = f"/{folder}/wikidata-{folder}-sha1sums.txt"
        line = f"{hashlib.sha1(content).hexdigest()}  {name}\n".encode()
        self.files[sums] = self.files.get(sums, b"") + line * finished
        return f"{self.url}/{folder}/{name}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        with server.lock:
            server.requests += 1
            server.agents.add(self.headers["User-Agent"])
            server.credentials.add((self.headers["Authorization"], self.path.partition("?")[2]))
            fault = server.faults.pop(0) if server.faults and "Range" in self.headers else None
        if path.endswith("/"):
            names = {re.match("[^/]*/?", name[len(path) :])[0] for name in server.files if name.startswith(path)}
            self.answer(200, "".join(f'<a href="{name}">{name}</a>\n' for name in ["../", *names]).encode())
        elif path not in server.files or path in server.linked_only:
            self.answer(404)
        elif fault == "redirect":
            self.answer(302, Location=f"{path}?moved")
        elif isinstance(fault, int):
            self.answer(fault, **{"Retry-After": 1})
        else:
            self.send_file(server.files[path], cut=fault == "cut")

    def send_file(self, content, cut):
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if not (asked and self.server.serves_ranges):
            self.answer(200, content)
            return
        start, stop = int(asked[1]), min(int(asked[2]) + 1, len(content))
        headers = {
            "Content-Range": f"bytes {start}-{stop - 1}/{len(content)}",
            "ETag": f'"{hash(content)}{self.server.host}"',
        }
        self.answer(206, content[start:stop], cut, **headers)

    def answer(self, status, body=b"", cut=False, **headers):
        server = self.server
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        body = body[: len(body) // 2] if cut else body
        with server.lock:
            server.connections += 1
            server.most_connections = max(server.most_connections, server.connections)
        try:
            if server.bytes_per_second:
                self.trickle(body[:-1])
        finally:
            with server.lock:
                server.connections -= 1
        self.send(body[-1:] if server.bytes_per_second else body)

    def trickle(self, body):
        for start in range(0, len(body), 8192):
            self.send(body[start : start + 8192])
            time.sleep(8192 / self.server.bytes_per_second)

    def send(self, data):
        self.wfile.write(data)
        with self.server.lock:
            self.server.bytes_served += len(data)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_dumps():
    with DumpServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
