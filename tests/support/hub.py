"""The loopback Hub, as a test sees it."""

import json
import shutil
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.request import urlopen

from support.hub_standin import USER, Server, Settings

# Only tests with the mock in xet.py turn Xet on, and nothing may reach for a real host.
CLIENT_ENVIRONMENT = {
    "HF_TOKEN": "hf_dummy",
    "HF_HUB_DISABLE_XET": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_XET_TELEMETRY_ENABLED": "0",
    "HF_XET_CLIENT_RETRY_BASE_DELAY": "1ms",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
}


@dataclass
class LoopbackHub:
    server: Server
    owner: str = USER

    @property
    def url(self):
        return self.server.hub.url

    def reset(self):
        """No repos, no faults, and quotas that no test reaches by accident."""
        from huggingface_hub import constants  # not before the endpoint is set

        assert self.url == constants.ENDPOINT, "the Hub's client was imported before its endpoint was set to loopback"
        hub = self.server.hub
        with hub.lock:
            hub.repos, hub.faults, hub.windows = {}, [], {}
            hub.counts.clear()
            hub.settings = Settings(commit_quota=10**6, api_quota=10**6, resolvers_quota=10**6, commit_seconds=0)

    def configure(self, **settings):
        self._call("_config", settings)

    def inject(self, *faults):
        self._call("_faults", faults)

    def stats(self):
        return self._call("_stats")

    def download(self, folder, revision):
        """Every repo at a revision, laid out as a release in a folder is."""
        from huggingface_hub import snapshot_download  # not before the endpoint is set

        for repo in self.server.hub.repos:
            target = folder / f"at-{revision}" / repo.partition("/")[2]
            snapshot_download(repo, repo_type="dataset", revision=revision, local_dir=target)
            shutil.rmtree(target / ".cache")
        return folder / f"at-{revision}"

    def _call(self, route, body=None):
        with urlopen(f"{self.url}/{route}", None if body is None else json.dumps(body).encode()) as answer:
            return json.load(answer)


@contextmanager
def serve_hub(root):
    with Server(root) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield LoopbackHub(server)
        server.shutdown()
