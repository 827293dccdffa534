"""The loopback Hub, as a test sees it."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.request import urlopen

from support.hub_standin import USER, Server, Settings

# The stand-in does not serve Xet, and nothing may reach for a real host.
CLIENT_ENVIRONMENT = {
    "HF_TOKEN": "hf_dummy",
    "HF_HUB_DISABLE_XET": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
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

    def _call(self, route, body=None):
        with urlopen(f"{self.url}/{route}", None if body is None else json.dumps(body).encode()) as answer:
            return json.load(answer)


@contextmanager
def serve_hub(root):
    with Server(root) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield LoopbackHub(server)
        server.shutdown()
