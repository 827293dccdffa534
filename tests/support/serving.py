"""The real command `serve`, on a free port of loopback."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace


@contextmanager
def serving(location, *options, env=None):
    command = [Path(sys.executable).with_name("wikidata-parquet"), "serve", location, "--port", "0", *options]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield SimpleNamespace(url=process.stdout.readline().strip(), process=process)
        finally:
            process.terminate()
