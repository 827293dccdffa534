"""A loopback stand-in for the dataset-repository part of the Hugging Face Hub HTTP API.

    python hub_standin.py ROOT [--port 0] [--set NAME=JSON ...]

The first line printed is the URL to use as HF_ENDPOINT. Large files travel by LFS, so clients
need HF_HUB_DISABLE_XET=1, unless `xet_url` is set.
Contents go to ROOT/blobs and one line per request to
ROOT/requests.log; repositories and their history live in memory. Any token may write, except
one containing "readonly" (reads only) or "invalid" (refused). Unknown routes answer 501.

    GET  /_stats    counters; DELETE zeroes them
    POST /_faults   add a Fault or a list of them; DELETE drops those still pending
    POST /_config   change Settings fields and restart the rate-limit windows
"""

import argparse
import base64
import hashlib
import json
import math
import re
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedIOBase
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlencode

Json = dict[str, Any]
USER = "tester"
LFS_SUFFIXES = ("7z", "arrow", "bin", "bz2", "gz", "lz4", "npy", "parquet", "pkl", "tar", "xz", "zip", "zst")
REQUEST_FAULTS = ("status", "commit_quota", "drop", "cut")
FILE_FAULTS = ("corrupt", "truncate", "rot", "missing")
COMMIT_BUSY = "Another commit operation is in progress for this repository. Please try again later."
BAD_REF = re.compile(r"^$|^refs/|^[-/.]|[\s~^:?*\[\\]|\.\.|//|@\{|/\.|[/.]$|\.lock$")


@dataclass
class Settings:
    page_size: int = 1000  # a twentieth of this for expanded listings and commit lists
    max_paths_info: int = 1000
    max_preupload: int = 256
    max_operations: int = 0  # per commit; 0 is unlimited
    max_lfs_per_commit: int = 25_000
    max_commit_bytes: int = 10**9
    max_folder_entries: int = 10_000
    max_repo_files: int = 100_000
    max_file_bytes: int = 500 * 10**9
    max_regular_bytes: int = 10 * 2**20
    max_regular_binary_bytes: int = 100_000
    max_card_bytes: int = 10**6
    private_quota_bytes: int = 100 * 10**9
    api_quota: int = 1000
    resolvers_quota: int = 5000
    window_seconds: int = 300
    commit_quota: int = 128
    commit_window_seconds: int = 3600
    commit_quota_per_repo: bool = False
    timeout_operations: int = 0  # a commit of more operations gets 504 and has no effect; 0 is unlimited
    xet_url: str = ""  # the Xet server that upload tokens are for
    commit_seconds: float = 0.05  # how long a commit holds its repository; overlapping ones get 409
    hash_algorithm: str = "sha1"  # git object format of repositories created from now on
    tag_objects: bool = False  # the refs listing shows a tag's own id instead of its commit
    storage_version: int = 1  # 2 lists large files with xetHash and without lfs
    require_xet: bool = False  # preupload demands Xet, which is not served
    xet_hashes: dict[str, str] = field(default_factory=dict)  # sha256 -> the xetHash to report


@dataclass
class Fault:
    """After `skip` matches, the next `count` suffer `action`.

    On requests (`route` is a regex for a Hub method's name, `path` is searched in the URL):
      status        answer `status`; a 429 says that the window resets in `seconds`
      commit_quota  answer the commit quota's 429, whose headers show API requests to spare
      drop          close the connection without answering
      cut           close the connection half way through the body
      delay         wait `seconds`
    With `after`, the request takes effect first. On files being committed (`path` is searched
    in the file's path), while the commit reports success:
      corrupt       store other bytes of the same size, and list their hash
      truncate      store the first half, and list its size and hash
      rot           list the right size and hash, but serve other bytes
      missing       leave the file out
    """

    action: str
    route: str = ".*"
    path: str = ""
    count: int = 1
    skip: int = 0
    after: bool = False
    status: int = 500
    seconds: float = 1

    def __post_init__(self) -> None:
        if self.action not in (*REQUEST_FAULTS, *FILE_FAULTS, "delay"):
            raise ValueError(f"unknown action {self.action!r}")
        if not any(re.fullmatch(self.route, handler.__name__) for _, _, handler in ROUTES):
            raise ValueError(f"no route is named {self.route!r}")
        re.compile(self.path)


@dataclass(frozen=True)
class File:
    oid: str  # git blob id; for an LFS file, that of its pointer
    size: int
    sha256: str
    blob: str  # name under ROOT/blobs; differs from sha256 only after a "rot" fault
    pointer_size: int = 0  # non-zero for an LFS file


@dataclass(eq=False)
class Commit:
    oid: str
    parent: "Commit | None"
    files: dict[str, File]
    title: str
    message: str
    date: str

    def history(self) -> Iterator["Commit"]:
        commit: Commit | None = self
        while commit:
            yield commit
            commit = commit.parent


@lru_cache(maxsize=32)
def folders(commit: Commit) -> dict[str, tuple[str, list[str]]]:
    """Map each folder of a commit ("" is the root) to its content id and its entries' paths."""
    children: dict[str, set[str]] = {"": set()}
    for path in commit.files:
        while path:
            children.setdefault(parent := path.rpartition("/")[0], set()).add(path)
            path = parent
    found: dict[str, tuple[str, list[str]]] = {}
    for folder in sorted(children, reverse=True):
        paths = sorted(children[folder], key=lambda p: (p in commit.files, p))
        ids = [(p.rpartition("/")[2], found[p][0] if p in found else commit.files[p].oid) for p in paths]
        found[folder] = hashlib.sha256(repr(ids).encode()).hexdigest()[: len(commit.oid)], paths
    return found


@dataclass
class Reply(Exception):  # noqa: N818
    """An HTTP answer; a route raises one to refuse a request."""

    status: int = 200
    body: bytes | Path = b""
    headers: dict[str, str] = field(default_factory=dict)


def as_json(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Reply:
    return Reply(status, json.dumps(value).encode(), {"Content-Type": "application/json", **(headers or {})})


def error(status: int, message: str, code: str = "", headers: dict[str, str] | None = None) -> Reply:
    extra = {"X-Error-Message": message.encode("unicode_escape").decode()} | ({"X-Error-Code": code} if code else {})
    return as_json({"error": message, "errors": [{"message": message}]}, status, extra | (headers or {}))


def require(condition: object, status: int, message: str, code: str = "") -> None:
    if not condition:
        raise error(status, message, code)


def read_chunks(stream: BufferedIOBase, size: int) -> Iterator[bytes]:
    while size > 0:
        if not (chunk := stream.read(min(size, 2**20))):
            raise ConnectionError("the stream ended early")
        size -= len(chunk)
        yield chunk


@dataclass
class Repo:
    name: str
    private: bool
    algorithm: str
    branches: dict[str, Commit] = field(default_factory=dict)
    tags: dict[str, Commit] = field(default_factory=dict)
    commits: dict[str, Commit] = field(default_factory=dict)
    lfs: dict[str, File] = field(default_factory=dict)  # uploaded objects by sha256
    busy: bool = False

    def object_id(self, kind: str, data: bytes) -> str:
        return hashlib.new(self.algorithm, f"{kind} {len(data)}\0".encode() + data).hexdigest()

    def new_commit(self, parent: Commit | None, files: dict[str, File], title: str, message: str = "") -> Commit:
        date = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
        return Commit(self.object_id("commit", uuid.uuid4().bytes), parent, files, title, message, date)

    def advance(self, branch: str, commit: Commit) -> None:
        self.branches[branch] = self.commits[commit.oid] = commit

    def at(self, rev: str, branch_only: bool = False) -> Commit:
        found = self.branches.get(rev.removeprefix("refs/heads/"))
        if not found and not branch_only:
            by_id = (c for oid, c in self.commits.items() if len(rev) >= 5 and oid.startswith(rev))
            found = self.tags.get(rev.removeprefix("refs/tags/")) or next(by_id, None)
        if not found:
            raise error(404, f"Invalid rev id: {rev}", "RevisionNotFound")
        return found

    def used_storage(self) -> int:
        return sum(file.size for file in self.lfs.values())


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, list[str]]
    token: str
    body: bytes = b""
    upload: tuple[str, int] = ("", 0)  # sha256 and size of a body that was streamed to disk

    def json(self) -> Any:
        return json.loads(self.body or b"{}")

    def flag(self, name: str) -> bool:
        return self.query.get(name, [""])[0].lower() in ("true", "1")


Route = Callable[..., Reply]
ROUTES: list[tuple[str, re.Pattern[str], Route]] = []
REPO = r"(?P<repo>[^/]+/[^/]+)"
API, REV = f"/api/datasets/{REPO}", r"(?P<rev>[^/]+)"
WRITES = {"create_repo", "delete_repo", "update_settings", "auth_write", "create_branch", "delete_branch"}
WRITES |= {"create_tag", "delete_tag", "squash", "preupload", "lfs_batch", "xet_token", "commit"}


def route(methods: str, pattern: str) -> Callable[[Route], Route]:
    def register(handler: Route) -> Route:
        ROUTES.extend((method, re.compile(pattern), handler) for method in methods.split())
        return handler

    return register


class Hub:
    """All state and all routes. A route runs with `lock` held."""

    def __init__(self, root: Path, settings: Settings) -> None:
        self.root, self.settings, self.url = root, settings, ""
        (root / "blobs").mkdir(parents=True, exist_ok=True)
        self.lock = threading.Condition()
        self.repos: dict[str, Repo] = {}
        self.faults: list[Fault] = []
        self.windows: dict[str, tuple[float, int]] = {}
        self.counts: Counter[str] = Counter()

    def count(self, *names: str, by: int = 1) -> None:
        with self.lock:
            self.counts.update(dict.fromkeys(names, by))

    def store(self, chunks: Iterable[bytes]) -> tuple[str, int]:
        digest, temporary = hashlib.sha256(), self.root / "blobs" / f"{uuid.uuid4()}.part"
        try:
            with temporary.open("wb") as out:
                for chunk in chunks:
                    digest.update(chunk)
                    out.write(chunk)
            return digest.hexdigest(), temporary.replace(self.blob(digest.hexdigest())).stat().st_size
        finally:
            temporary.unlink(missing_ok=True)

    def blob(self, name: str) -> Path:
        return self.root / "blobs" / name

    def new_file(self, repo: Repo, sha256: str, size: int, lfs: bool) -> File:
        if not lfs:
            return File(repo.object_id("blob", self.blob(sha256).read_bytes()), size, sha256, sha256)
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {size}\n".encode()
        return repo.lfs.setdefault(sha256, File(repo.object_id("blob", pointer), size, sha256, sha256, len(pointer)))

    def take_fault(self, actions: tuple[str, ...], name: str, path: str) -> Fault | None:
        with self.lock:
            for fault in self.faults:
                if fault.action in actions and re.fullmatch(fault.route, name) and re.search(fault.path, path):
                    fault.skip -= 1
                    if fault.skip < 0 < fault.count:
                        fault.count -= 1
                        self.count(f"faults.{fault.action}")
                        return fault
        return None

    def spend(self, key: str, quota: int, seconds: int) -> tuple[int, int]:
        """Use one unit of a fixed window; return the units left (negative if over) and its seconds left."""
        now = time.monotonic()
        end, used = self.windows.get(key, (now, 0))
        end, used = self.windows[key] = (now + seconds, 1) if now >= end else (end, used + 1)
        return quota - used, math.ceil(end - now)

    def rate_headers(self, bucket: str, left: int, seconds: float) -> dict[str, str]:
        quota, window = getattr(self.settings, f"{bucket}_quota"), self.settings.window_seconds
        policy = f'"fixed window";"{bucket}";q={quota};w={window}'
        return {"RateLimit": f'"{bucket}";r={max(left, 0)};t={math.ceil(seconds)}', "RateLimit-Policy": policy}

    def commit_quota_error(self, seconds: float) -> Reply:
        minutes = math.ceil(seconds / 60)
        wait = "about 1 hour" if minutes >= 45 else f"{minutes} minute{'s' * (minutes != 1)}"
        limit = f"You have exceeded the rate limit for repository commits ({self.settings.commit_quota} per hour)."
        return error(429, f"{limit} You can retry this action in {wait}.")

    def handle(self, request: Request) -> tuple[Reply, str]:
        """Return the answer, and the action of the fault that struck the request ("" if none)."""
        matches = ((h, m) for verb, p, h in ROUTES if verb == request.method and (m := p.fullmatch(request.path)))
        handler, match = next(matches, (None, None))
        if not handler or not match:
            self.count("requests", f"unknown.{request.method} {request.path}")
            return error(501, f"The stand-in does not serve {request.method} {request.path}"), ""
        name, arguments = handler.__name__, {k: unquote(v) for k, v in match.groupdict().items() if v}
        if name.startswith("control_"):
            return self.call(handler, request, arguments), ""
        self.count("requests", f"routes.{name}")
        delay = self.take_fault(("delay",), name, unquote(request.path))
        fault = self.take_fault(REQUEST_FAULTS, name, unquote(request.path))
        time.sleep(delay.seconds if delay and not delay.after else 0)
        bucket, left, headers = "resolvers" if name == "resolve" else "api", 0, {}
        if not name.startswith("storage_"):
            with self.lock:
                quota = getattr(self.settings, f"{bucket}_quota")
                left, seconds = self.spend(bucket, quota, self.settings.window_seconds)
            headers = self.rate_headers(bucket, left, seconds)
            self.count(f"buckets.{bucket}")
        reply = error(429, f"We had to rate limit you, you hit the quota of {bucket} requests.")
        if left >= 0 and (not fault or fault.after or fault.action == "cut"):
            reply = self.call(handler, request, arguments)
        time.sleep(delay.seconds if delay and delay.after else 0)
        if fault and fault.action == "commit_quota":
            reply = self.commit_quota_error(fault.seconds)
        elif fault and fault.action == "status":
            reply = error(fault.status, COMMIT_BUSY if fault.status == 409 else "Injected failure")
            if fault.status == 429:
                headers = self.rate_headers(bucket, 0, fault.seconds)
            elif fault.status > 501:
                reply = Reply(fault.status, b"<html>Injected failure</html>", {"Content-Type": "text/html"})
        reply.headers |= headers
        return reply, fault.action if fault else ""

    def call(self, handler: Route, request: Request, arguments: Json) -> Reply:
        name, token = handler.__name__, request.token
        with self.lock:
            try:
                require("invalid" not in token, 401, "Invalid credentials in Authorization header")
                if "repo" in arguments:
                    repo = arguments["repo"] = self.repos.get(arguments["repo"].lower())
                    visible = repo and (token or name == "storage_put" or not (repo.private or name in WRITES))
                    require(visible, 404 if token else 401, "Repository not found", "RepoNotFound")
                require(token or name not in WRITES | {"whoami"}, 401, "Invalid username or password.")
                require("readonly" not in token or name not in WRITES, 403, "You must use a write token")
                require(not request.flag("create_pr"), 501, "The stand-in has no pull requests")
                return handler(self, request, **arguments)
            except Reply as refusal:
                return refusal
            except (KeyError, TypeError, ValueError, re.error) as problem:
                return error(400, f"Malformed request: {problem!r}")

    @route("GET DELETE", "/_stats")
    def control_stats(self, request: Request) -> Reply:
        if request.method == "DELETE":
            self.counts.clear()
        stats: Json = dict.fromkeys(("requests", "commits", "max_operations", "bytes_uploaded", "bytes_downloaded"), 0)
        stats |= {group: {} for group in ("routes", "statuses", "buckets", "repo_commits", "faults", "unknown")}
        for name, value in self.counts.items():
            group, _, key = name.partition(".")
            (stats[group] if key else stats)[key or group] = value
        stats["pending_faults"] = [asdict(fault) for fault in self.faults if fault.count]
        return as_json(stats | {"used_storage": {repo.name: repo.used_storage() for repo in self.repos.values()}})

    @route("POST DELETE", "/_faults")
    def control_faults(self, request: Request) -> Reply:
        given = request.json()
        specs = given if isinstance(given, list) else [given]
        self.faults = [] if request.method == "DELETE" else self.faults + [Fault(**spec) for spec in specs]
        return as_json([asdict(fault) for fault in self.faults if fault.count])

    @route("POST", "/_config")
    def control_config(self, request: Request) -> Reply:
        self.settings, self.windows = replace(self.settings, **request.json()), {}
        return as_json(asdict(self.settings))

    @route("GET", "/api/whoami-v2")
    def whoami(self, request: Request) -> Reply:
        token = {"displayName": "stand-in", "role": "read" if "readonly" in request.token else "write"}
        auth = {"type": "access_token", "accessToken": token}
        return as_json({"type": "user", "name": USER, "isPro": False, "orgs": [], "auth": auth})

    @route("POST", "/api/repos/create")
    def create_repo(self, request: Request) -> Reply:
        body = request.json()
        require(body.get("type") == "dataset", 501, "The stand-in has only dataset repositories")
        name = f"{body.get('organization') or USER}/{body['name']}"
        url = f"{self.url}/datasets/{name}"
        if name.lower() in self.repos:
            return as_json({"error": "You already created this dataset repo", "url": url}, 409)
        private = body.get("visibility") == "private" or bool(body.get("private"))
        repo = self.repos[name.lower()] = Repo(name, private, self.settings.hash_algorithm)
        rules = "".join(f"*.{suffix} filter=lfs diff=lfs merge=lfs -text\n" for suffix in LFS_SUFFIXES)
        files = {".gitattributes": self.new_file(repo, *self.store([rules.encode()]), lfs=False)}
        repo.advance("main", repo.new_commit(None, files, "initial commit"))
        return as_json({"url": url, "name": name})

    @route("DELETE", "/api/repos/delete")
    def delete_repo(self, request: Request) -> Reply:
        name = f"{request.json().get('organization') or USER}/{request.json()['name']}"
        require(self.repos.pop(name.lower(), None), 404, "Repository not found", "RepoNotFound")
        return Reply()

    @route("PUT", f"{API}/settings")
    def update_settings(self, request: Request, repo: Repo) -> Reply:
        repo.private = request.json().get("visibility", "private" if repo.private else "public") == "private"
        return as_json({"private": repo.private})

    @route("GET", f"{API}/auth-check/write")
    def auth_write(self, request: Request, repo: Repo) -> Reply:
        return Reply()

    @route("GET", f"{API}(?:/revision/{REV}|/auth-check)?")
    def info(self, request: Request, repo: Repo, rev: str = "main") -> Reply:
        def details(file: File) -> Json:
            lfs = {"sha256": file.sha256, "size": file.size, "pointerSize": file.pointer_size}
            listed = file.pointer_size and self.settings.storage_version == 1
            return {"size": file.size, "blobId": file.oid, "lfs": lfs if listed else None} if blobs else {}

        commit, blobs = repo.at(rev), request.flag("blobs")
        info = {"sha": commit.oid, "private": repo.private, "usedStorage": repo.used_storage()}
        info["siblings"] = [{"rfilename": path, **details(commit.files[path])} for path in sorted(commit.files)]
        if expand := request.query.get("expand"):
            info |= {"hashAlgorithm": repo.algorithm, "storageVersion": self.settings.storage_version}
            info = {key: value for key, value in info.items() if key in expand}
        return as_json({"id": repo.name, **info})

    @route("GET", f"{API}/refs")
    def refs(self, request: Request, repo: Repo) -> Reply:
        def ref(kind: str, name: str, oid: str) -> Json:
            target = repo.object_id("tag", oid.encode()) if kind == "tags" and self.settings.tag_objects else oid
            return {"name": name, "ref": f"refs/{kind}/{name}", "targetCommit": target}

        branches = [ref("heads", name, commit.oid) for name, commit in repo.branches.items()]
        tags = [ref("tags", name, commit.oid) for name, commit in repo.tags.items()]
        return as_json({"branches": branches, "tags": tags, "converts": [], "pullRequests": []})

    @route("POST", f"{API}/branch/{REV}")
    def create_branch(self, request: Request, repo: Repo, rev: str) -> Reply:
        require(not BAD_REF.search(rev), 400, "Invalid reference for a branch")
        require(rev not in repo.branches, 409, f"Reference refs/heads/{rev} already exists")
        nested = any(f"{name}/".startswith(f"{rev}/") or rev.startswith(f"{name}/") for name in repo.branches)
        require(not nested, 400, "Invalid reference for a branch: it nests with another")
        repo.branches[rev] = repo.at(request.json().get("startingPoint", "main"))
        return Reply()

    @route("DELETE", f"{API}/branch/{REV}")
    def delete_branch(self, request: Request, repo: Repo, rev: str) -> Reply:
        require(rev != "main", 403, "Cannot delete refs/heads/main")
        require(repo.branches.pop(rev, None), 404, f"Invalid rev id: {rev}", "RevisionNotFound")
        return Reply()

    @route("POST", f"{API}/tag/{REV}")
    def create_tag(self, request: Request, repo: Repo, rev: str) -> Reply:
        commit, tag = repo.at(rev), request.json()["tag"]
        require(not BAD_REF.search(tag), 400, "Invalid reference for a tag")
        require(tag not in repo.tags, 409, f"Reference refs/tags/{tag} already exists")
        repo.tags[tag] = commit
        return Reply()

    @route("DELETE", f"{API}/tag/{REV}")
    def delete_tag(self, request: Request, repo: Repo, rev: str) -> Reply:
        require(repo.tags.pop(rev, None), 404, f"Invalid rev id: {rev}", "RevisionNotFound")
        return Reply()

    @route("POST", f"{API}/super-squash/{REV}")
    def squash(self, request: Request, repo: Repo, rev: str) -> Reply:
        """Replace a branch by one parentless commit, then forget whatever no ref reaches."""
        head = repo.at(rev)
        require(rev in repo.branches, 400, "Invalid reference for a branch")
        repo.advance(rev, repo.new_commit(None, head.files, request.json()["message"]))
        repo.commits = {c.oid: c for tip in (*repo.branches.values(), *repo.tags.values()) for c in tip.history()}
        reachable = {file.sha256 for commit in repo.commits.values() for file in commit.files.values()}
        repo.lfs = {sha256: file for sha256, file in repo.lfs.items() if sha256 in reachable}
        return as_json({"commitId": repo.branches[rev].oid})

    def page(self, request: Request, items: list[Any], small: bool, render: Callable[[Any], Json]) -> Reply:
        start = int(request.query.get("cursor", ["0"])[0])
        end = start + max(self.settings.page_size // (20 if small else 1), 1)
        link = f'<{self.url}{request.path}?{urlencode(request.query | {"cursor": [str(end)]}, True)}>; rel="next"'
        return as_json([render(item) for item in items[start:end]], 200, {"Link": link} if end < len(items) else {})

    @route("GET", f"{API}/commits/{REV}")
    def commits(self, request: Request, repo: Repo, rev: str) -> Reply:
        def render(c: Commit) -> Json:
            return {"id": c.oid, "title": c.title, "message": c.message, "date": c.date, "authors": [{"user": USER}]}

        return self.page(request, list(repo.at(rev).history()), True, render)

    def xet_hash(self, sha256: str) -> str:
        return self.settings.xet_hashes.get(sha256, sha256[::-1])

    def entry(self, commit: Commit, expand: bool, path: str) -> Json:
        if not (file := commit.files.get(path)):
            return {"type": "directory", "oid": folders(commit)[path][0], "size": 0, "path": path}
        entry: Json = {"type": "file", "oid": file.oid, "size": file.size, "path": path}
        if file.pointer_size and self.settings.storage_version == 1:
            entry["lfs"] = {"oid": file.sha256, "size": file.size, "pointerSize": file.pointer_size}
        if file.pointer_size and ("lfs" not in entry or file.sha256 in self.settings.xet_hashes):
            entry["xetHash"] = self.xet_hash(file.sha256)
        if expand:
            last = next(c for c in commit.history() if not c.parent or c.parent.files.get(path) != file)
            entry["lastCommit"] = {"id": last.oid, "title": last.title, "date": last.date}
        return entry

    @route("GET", f"{API}/tree/{REV}(?:/(?P<path>.*))?")
    def tree(self, request: Request, repo: Repo, rev: str, path: str = "") -> Reply:
        commit, path, expand = repo.at(rev), path.strip("/"), request.flag("expand")
        index = folders(commit)
        require(path in index, 404, f'{path} does not exist on "{rev}"', "EntryNotFound")
        paths = index[path][1]
        if request.flag("recursive"):
            paths = [p for p in (*sorted(index), *sorted(commit.files)) if p and (not path or p.startswith(f"{path}/"))]
        return self.page(request, paths, expand, partial(self.entry, commit, expand))

    @route("POST", f"{API}/paths-info/{REV}")
    def paths_info(self, request: Request, repo: Repo, rev: str) -> Reply:
        commit, form = repo.at(rev), parse_qs(request.body.decode())
        require(sum(map(len, form.values())) <= self.settings.max_paths_info, 413, "too many parameters")
        known = [p for p in dict.fromkeys(form.get("paths", [])) if p in commit.files or p in folders(commit)]
        return as_json([self.entry(commit, form.get("expand") == ["true"], path) for path in known])

    @route("GET HEAD", f"/datasets/{REPO}/resolve/{REV}/(?P<path>.+)")
    def resolve(self, request: Request, repo: Repo, rev: str, path: str) -> Reply:
        commit = repo.at(rev)
        headers = {"X-Repo-Commit": commit.oid}
        if not (file := commit.files.get(path)):
            return error(404, "Entry not found", "EntryNotFound", headers)
        if not file.pointer_size:
            return Reply(200, self.blob(file.blob), headers | {"ETag": f'"{file.oid}"'})
        headers |= {"X-Linked-Etag": f'"{file.sha256}"', "X-Linked-Size": str(file.size)}
        return Reply(302, b"", headers | {"Location": f"{self.url}/_storage/{file.blob}"})

    @route("GET HEAD", "/_storage/(?P<name>[0-9a-f]{64})")
    def storage_get(self, request: Request, name: str) -> Reply:
        require(self.blob(name).exists(), 404, "No such object")
        return Reply(200, self.blob(name), {"ETag": f'"{name}"'})

    @route("PUT", f"/_storage/{REPO}/(?P<sha256>[0-9a-f]{{64}})")
    def storage_put(self, request: Request, repo: Repo, sha256: str) -> Reply:
        require(request.upload[0] == sha256, 400, "The content does not match its sha256")
        self.new_file(repo, *request.upload, lfs=True)
        return Reply()

    def check_card(self, text: str) -> list[Json]:
        """Check a card's size and the shape of its language codes (YAML is not parsed); return warnings."""
        require(len(text.encode()) <= self.settings.max_card_bytes, 413, "request entity too large")
        if not (block := re.match(r"\s*---\r?\n(.*?\n)---[ \t]*(\r?\n|$)", text, re.DOTALL)):
            return [{"message": "empty or missing yaml metadata in repo card"}]
        listed = re.search(r"^language:(.*\n(?:[ -].*\n)*)", block[1], re.MULTILINE)
        for code in re.findall(r"\w[\w-]*", re.sub("#.*", "", listed[1]) if listed else ""):
            valid = re.fullmatch("[a-z]{2,3}|code|multilingual", code)
            require(valid, 400, f'"language" with value "{code}" is not an ISO 639-1, 639-2 or 639-3 code')
        return []

    @route("POST", "/api/validate-yaml")
    def validate_yaml(self, request: Request) -> Reply:
        return as_json({"errors": [], "warnings": self.check_card(request.json()["content"])})

    @route("POST", f"{API}/preupload/{REV}")
    def preupload(self, request: Request, repo: Repo, rev: str) -> Reply:
        files, items, limits = repo.at(rev).files, request.json()["files"], self.settings
        require(len(items) <= limits.max_preupload, 413, "Too many files")
        rules = self.blob(files[".gitattributes"].blob).read_text("latin-1") if ".gitattributes" in files else ""
        patterns, answers = re.findall(r"^([^#\s]+) .*filter=lfs", rules, re.MULTILINE), []
        for item in items:
            path, old, binary = item["path"], files.get(item["path"]), b"\0" in base64.b64decode(item["sample"])
            large = item["size"] > (limits.max_regular_binary_bytes if binary else limits.max_regular_bytes)
            large |= any(fnmatchcase(path if "/" in p else path.rpartition("/")[2], p) for p in patterns)
            mode = ("xet" if limits.require_xet else "lfs") if large else "regular"
            existing = {"oid": old.sha256 if old.pointer_size else old.oid} if old else {}
            answers.append({"path": path, "uploadMode": mode, "shouldIgnore": False, **existing})
        return as_json({"files": answers})

    @route("POST", rf"/datasets/{REPO}\.git/info/lfs/objects/batch")
    def lfs_batch(self, request: Request, repo: Repo) -> Reply:
        objects = request.json()["objects"]
        new = [item for item in objects if item["oid"] not in repo.lfs]
        used = sum(r.used_storage() for r in self.repos.values() if r.private) + sum(item["size"] for item in new)
        within = not repo.private or used <= self.settings.private_quota_bytes
        require(within, 403, "Private repository storage limit reached")
        for item in new:
            if item["size"] > self.settings.max_file_bytes:
                item["error"] = {"code": 422, "message": "Maximum individual file size exceeded"}
            else:
                item["actions"] = {"upload": {"href": f"{self.url}/_storage/{repo.name}/{item['oid']}"}}
        return as_json({"transfer": "basic", "objects": objects})

    @route("GET", f"{API}/xet-write-token/{REV}")
    def xet_token(self, request: Request, repo: Repo, rev: str) -> Reply:
        require(url := self.settings.xet_url, 501, "The stand-in has no Xet server")
        expiry = int(time.time()) + 3600
        headers = {"X-Xet-Access-Token": "xet", "X-Xet-Token-Expiration": str(expiry), "X-Xet-Cas-Url": url}
        return as_json({"accessToken": "xet", "exp": expiry, "casUrl": url}, 200, headers)

    def added_file(self, repo: Repo, key: str, value: Json) -> File:
        if key == "lfsFile":
            by_xet = (f for sha256, f in repo.lfs.items() if self.xet_hash(sha256) == value["oid"])
            file = next(by_xet, None) if value.get("algo") == "xet" else repo.lfs.get(value["oid"])
            if not file or value.get("size", file.size) != file.size:
                raise error(400, f"The LFS pointer of {value['path']} points to a file that does not exist")
            return file
        require(key == "file", 400, f"Unknown operation {key}")
        data = base64.b64decode(value["content"])
        self.count("bytes_uploaded", by=len(data))
        require(len(data) <= self.settings.max_regular_bytes, 400, f"{value['path']} is too large without LFS")
        if value["path"] == "README.md":
            self.check_card(data.decode())
        return self.new_file(repo, *self.store([data]), lfs=False)

    def damage(self, repo: Repo, file: File, action: str) -> File:
        data = self.blob(file.blob).read_bytes()
        head, tail = data[: len(data) // 2], data[len(data) // 2 :] or b"\0"
        sha256, size = self.store([head] if action == "truncate" else [head, bytes([tail[0] ^ 0xFF]), tail[1:]])
        if action != "rot":
            return self.new_file(repo, sha256, size, lfs=bool(file.pointer_size))
        rotten = replace(file, blob=sha256)
        if file.pointer_size:
            repo.lfs[file.sha256] = rotten
        return rotten

    @route("POST", f"{API}/commit/{REV}")
    def commit(self, request: Request, repo: Repo, rev: str) -> Reply:
        """Apply all operations in order, or none."""
        limits, branch = self.settings, rev.removeprefix("refs/heads/")
        require(not repo.busy, 409, COMMIT_BUSY)
        repo.busy = True
        self.lock.wait(limits.commit_seconds)
        repo.busy = False
        head = repo.at(rev, branch_only=True)
        (first, header), *operations = ((o["key"], o["value"]) for o in map(json.loads, request.body.splitlines()))
        require(first == "header" and header["summary"], 400, "A commit needs a header with a summary")
        moved = "The branch was updated since you opened this page. Please refresh and try again."
        require(head.oid.startswith(header.get("parentCommit", "")), 412, moved)
        require(len(request.body) <= limits.max_commit_bytes, 413, "Payload too large")
        require(sum(key == "lfsFile" for key, _ in operations) <= limits.max_lfs_per_commit, 413, "Too many LFS files")
        require(len(operations) <= (limits.max_operations or len(operations)), 413, "Too many operations")
        require(len(operations) <= (limits.timeout_operations or len(operations)), 504, "Gateway timeout")
        files, added = dict(head.files), []
        for key, value in operations:
            path = value["path"].rstrip("/")
            require(not {"", ".", "..", ".git"} & set(re.split(r"[/\\]", path)), 422, f"Invalid path: {path}")
            if key in ("deletedFile", "deletedFolder"):
                is_file = key == "deletedFile" and path in files
                doomed = [path] if is_file else [p for p in files if p.startswith(f"{path}/")]
                require(doomed, 404, f"A file with this name doesn't exist: {path}", "EntryNotFound")
                for gone in doomed:
                    del files[gone]
            else:
                files[path] = self.added_file(repo, key, value)
                added.append(path)
        commit = repo.new_commit(head, files, header["summary"], header.get("description", ""))
        index = folders.__wrapped__(commit)  # uncached: a fault may yet change the files
        require(not index.keys() & files.keys(), 400, "A path cannot be both a file and a folder")
        fullest = max(len(paths) for _, paths in index.values())
        require(fullest <= limits.max_folder_entries, 400, "Too many files per directory")
        require(len(files) <= limits.max_repo_files, 400, "Too many files in the repository")
        window = f"commit {repo.name if limits.commit_quota_per_repo else ''}"
        left, seconds = self.spend(window, limits.commit_quota, limits.commit_window_seconds)
        if left < 0:
            return self.commit_quota_error(seconds)
        for path in added:
            if path in files and (fault := self.take_fault(FILE_FAULTS, "commit", path)):
                file = files.pop(path)
                files |= {} if fault.action == "missing" else {path: self.damage(repo, file, fault.action)}
        repo.advance(branch, commit)
        self.count("commits", f"repo_commits.{repo.name}")
        self.counts["max_operations"] = max(self.counts["max_operations"], len(operations))
        url = f"{self.url}/datasets/{repo.name}/commit/{commit.oid}"
        return as_json({"success": True, "commitOid": commit.oid, "commitUrl": url})


class Handler(BaseHTTPRequestHandler):
    server: "Server"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self) -> None:
        hub, (path, _, query) = self.server.hub, self.path.partition("?")
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        request = Request(self.command, path, parse_qs(query), token)
        chunks = read_chunks(self.rfile, int(self.headers.get("Content-Length", 0)))
        if "Transfer-Encoding" in self.headers:
            return self.send_error(411)
        if self.command == "PUT" and path.startswith("/_storage/"):
            request.upload = hub.store(chunks)
            hub.count("bytes_uploaded", by=request.upload[1])
        else:
            request.body = b"".join(chunks)
        reply, fault = hub.handle(request)
        self.close_connection |= fault in ("drop", "cut")
        start, size = self.select_range(reply)
        if not path.startswith(("/_stats", "/_faults", "/_config")):
            outcome = "dropped" if fault == "drop" else reply.status
            hub.count(f"statuses.{outcome}")
            with (hub.root / "requests.log").open("a") as log:
                print(f"{time.time():.3f}", self.command, self.path, outcome, fault, file=log)
        if fault == "drop":
            return None
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": str(size)}).items():
            self.send_header(name, value)
        self.end_headers()
        size = 0 if self.command == "HEAD" else size // 2 if fault == "cut" else size
        if isinstance(reply.body, bytes):
            self.wfile.write(reply.body[:size])
            return None
        with reply.body.open("rb") as stream:
            stream.seek(start)
            for chunk in read_chunks(stream, size):
                hub.count("bytes_downloaded", by=len(chunk))
                self.wfile.write(chunk)

    def select_range(self, reply: Reply) -> tuple[int, int]:
        """Return the offset and length to send, making the reply a 206 or 416 if a range was asked."""
        if isinstance(reply.body, bytes):
            return 0, len(reply.body)
        total = reply.body.stat().st_size
        reply.headers["Accept-Ranges"] = "bytes"
        if not (asked := re.fullmatch(r"bytes=(?:(\d+)-(\d*)|-(\d+))", self.headers.get("Range", ""))):
            return 0, total
        start = int(asked[1]) if asked[1] else max(total - int(asked[3]), 0)
        end = min(int(asked[2]) + 1, total) if asked[2] else total
        reply.status, span = (206, f"{start}-{end - 1}") if start < end else (416, "*")
        reply.headers["Content-Range"] = f"bytes {span}/{total}"
        return (start, end - start) if start < end else (0, 0)

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            pass  # the client went away

    def log_message(self, format: str, *args: Any) -> None:
        pass

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = respond


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, root: Path, port: int = 0, settings: Settings | None = None) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.hub = Hub(root, settings or Settings())
        self.hub.url = f"http://127.0.0.1:{self.server_port}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=JSON", help="a Settings field")
    arguments = parser.parse_args()
    changes = {name: json.loads(value) for name, value in (item.split("=", 1) for item in arguments.set)}
    with Server(arguments.root, arguments.port, Settings(**changes)) as server:
        print(server.hub.url, flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
