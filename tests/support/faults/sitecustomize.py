"""Faults for the jobs of a real run. Python imports this at start-up when its folder is on PYTHONPATH.

KILL is `job`, `snakemake`, `both` or `interrupt`. It strikes at the first point that has no file in KILL_LOG yet: in
the middle of a rule's writes, in the middle of its deletes, before its marker, or after it. KILL_RULES narrows the
rules. COPY_SECONDS slows every upload to a folder.
"""

import atexit
import os
import signal
import sys
import time
from collections import Counter
from pathlib import Path

RULE = Path(sys.orig_argv[-1]).name.split(".")[-2] if "/.snakemake/scripts/" in sys.orig_argv[-1] else None
seen = Counter()


def strike(point):
    victim, log = os.environ["KILL"], Path(os.environ["KILL_LOG"])
    if RULE not in os.environ.get("KILL_RULES", RULE).split() or (victim == "snakemake" and "marker" not in point):
        return
    try:
        os.close(os.open(log / f"{RULE}.{point}", os.O_CREAT | os.O_EXCL))
    except FileExistsError:
        return
    # The test starts Snakemake as the leader of a process group.
    if victim == "job":
        os.kill(os.getpid(), signal.SIGKILL)
    elif victim == "snakemake":
        os.kill(os.getpgrp(), signal.SIGKILL)
        time.sleep(1.5 * (point == "before-marker"))  # into the next run, which then starts this job again
    else:
        os.killpg(os.getpgrp(), signal.SIGKILL if victim == "both" else signal.SIGINT)


def watch(event, arguments):
    if event not in ("open", "os.rename", "os.remove", "os.mkdir", "shutil.copyfile"):
        return
    path = str(arguments[0])
    if event == "shutil.copyfile":
        time.sleep(float(os.environ.get("COPY_SECONDS", 0)))
    if "KILL" not in os.environ or "/failures/" in path or "/logs" in path:
        return
    if event == "os.rename" and "/markers/" in path:
        strike("before-marker")
        atexit.register(strike, "after-marker")
    elif event == "os.remove" or (event == "open" and (".parquet" in path or ".audit." in path)):
        point = "mid-delete" if event == "os.remove" else "mid-write"
        seen[point] += 1
        if seen[point] == 4:
            strike(point)


if RULE:
    sys.addaudithook(watch)
