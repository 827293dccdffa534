"""Random sequences of all that happens to a publisher, against a plain model. SEQUENCE_SEEDS=300 plays more."""

import json
import os
import random
import re
import shutil
from contextlib import ExitStack
from dataclasses import dataclass, replace

import pytest

from support.builds import JobError, StoppedError, build
from support.dumps import item, write_dump
from support.live_wiki import LiveWiki, State
from support.wikimedia import serve
from wikidata_parquet import copy, prune
from wikidata_parquet.errors import NothingNewError
from wikidata_parquet.format.days import add_days
from wikidata_parquet.storage.managing import head

STEPS = 14
# In 69, a lost day comes back while its update is interrupted.
# In 108, a page is edited and merged while the dump is written, and then its target is merged.
SEEDS = sorted({69, 108, *range(int(os.environ.get("SEQUENCE_SEEDS", 2)))})


@dataclass(frozen=True)
class Release:
    dump: str
    last_day: str = ""
    put_in: tuple = ()  # the lines of made-up entities

    @property
    def first_day_to_take(self):
        return add_days(self.last_day, 1) if self.last_day else add_days(self.dump, -1)


class Publisher:
    """Each step acts on the product, and notes in `lines` and `newest` what that should lead to."""

    def __init__(self, root, seed, servers):
        self.root, self.rng, self.servers = root, random.Random(seed), servers
        self.wiki = LiveWiki(root / "wiki", seed)
        self.folder, self.names = root / "0", iter(range(1, 1000))
        self.lines = {}  # the furthest release of each dump
        self.newest = self.unfinished_dump = self.unfinished_update = None
        self.hidden, self.made_up, self.tables_days = set(), set(), {}
        self.lacks_merges = set()  # the dumps whose first update could not have every day since the SQL tables
        self.server = servers.enter_context(serve(self.wiki.root))

    @property
    def destination(self):
        return self.folder / "published"

    def run(self, may_be_killed=True, **config):
        """Returns whether the run has come to its end."""
        jobs_left = self.rng.randint(1, 25) if may_be_killed and self.rng.random() < 0.3 else -1

        def after(job):
            nonlocal jobs_left
            jobs_left -= 1
            if not jobs_left and job.rule != "promote":
                raise StoppedError

        try:
            build(self.folder, after, **self.server.config, **config)
        except StoppedError:
            return False
        return True

    def publish(self, release):
        self.lines[release.dump], newest = release, self.newest
        if not newest or (add_days(release.first_day_to_take, -1) >= newest.last_day and self.is_large(release)):
            self.newest = release

    def is_large(self, release):
        """This wiki can grow by 5% in a few days, and the release of a dump is then held back for its size."""
        return len(self.truth(release).lines) >= 0.95 * len(self.truth(self.newest).lines)

    @property
    def head(self):
        return next((self.lines[dump] for dump in sorted(self.lines)[::-1] if self.is_large(self.lines[dump])), None)

    def truth(self, release):
        truth = self.wiki.truth(release.dump, release.last_day)
        return State(truth.lines | {json.loads(line)["id"]: line for line in release.put_in}, truth.redirects)

    # What Wikimedia does

    def pass_day(self):
        if self.rng.random() < 0.15:
            self.wiki.pass_day(is_published=False)
            self.made_up.add(self.wiki.today)
        self.wiki.pass_day()

    def new_dump(self):
        self.pass_day()
        self.wiki.publish_dump()
        self.tables_days[self.wiki.today] = self.wiki.tables_day

    def lose_day(self):
        self.pass_day()
        self.hidden.add(day := self.wiki.today)
        self.pass_day()
        self.wiki.hide_day(day)

    def find_days(self):
        while self.hidden:
            self.wiki.bring_back_day(self.hidden.pop())

    def mirror_dies(self):
        dead = self.server.url
        while self.server.url == dead:
            self.servers.close()
            self.server = self.servers.enter_context(serve(self.wiki.root))

    # What the publisher does

    def build_latest(self):
        dump = self.unfinished_dump or max(self.wiki.dumps)
        try:
            is_finished = self.run(source="latest")
        except NothingNewError:
            assert dump == max(self.lines)
            return
        self.unfinished_dump = None if is_finished else dump
        if is_finished and dump > max(self.lines, default=""):
            self.publish(Release(dump))

    def update(self):
        if not self.head:
            return
        base, last_day = self.head, self.wiki.today
        if self.unfinished_update and self.unfinished_update[0] is base:
            last_day = self.unfinished_update[1]
        needed = {day for day in self.wiki.states if base.first_day_to_take <= day <= last_day}
        is_new = self.unfinished_update != (base, last_day)
        self.wiki.answer_as_of(last_day)  # a later answer is among the things that an update cannot know
        try:
            is_finished = self.run(source="changes")
        except NothingNewError:
            assert not needed
            return
        except JobError as refusal:
            # A file that makes up for a day cannot be told from a hole if its first revision has been deleted.
            if missing := re.search(r"the changes of (\d{8}) are missing", str(refusal)):
                assert missing[1] in needed & (self.hidden | self.made_up)
            # In so small a wiki, three pages that were suppressed or merged while the dump was written are too many.
            elif lacking := re.search(r"it lacks 3 of them, such as (.*?)\.", str(refusal)):
                assert not base.last_day
                assert self.truth(base).lines.keys().isdisjoint(lacking[1].split(", "))
            else:
                raise
            is_finished = False
        if is_new and not base.last_day and any(self.tables_days[base.dump] <= day for day in self.hidden):
            self.lacks_merges.add(base.dump)
        self.unfinished_update = None if is_finished else (base, last_day)
        if is_finished and needed:
            self.publish(replace(base, last_day=last_day))

    def put_in_file(self):
        """The file has a made-up entity, and old lines of some that the base has, or has seen merged or deleted."""
        if not self.head:
            return
        number, base = next(self.names), self.head
        new = json.dumps(item(f"Q{10**9 + number}", lastrevid=1, modified="2026-01-01T00:00:00Z"))
        truth, first = self.wiki.truth(base.dump, base.last_day), self.wiki.states[min(self.wiki.states)]
        is_known = (lambda id_: True) if base.last_day and not base.put_in else truth.redirects.__contains__
        stale = [line for id_, line in first.lines.items() if id_ not in truth.lines and is_known(id_)]
        same = self.rng.sample(sorted(truth.lines.values()), 3)
        file = write_dump(self.root / f"file-{number}.json", [line.encode() for line in (new, *stale, *same)])
        self.run(False, source=file, base=head(self.destination).release, release=f"mended-{number}")
        self.publish(replace(base, put_in=(*base.put_in, new)))

    def prune(self):
        if self.newest:
            prune(self.destination, self.rng.randint(1, 2), yes=True)

    def move_to_a_copy(self):
        """Goes on in another folder, from a copy of links to the newest release. All else is deleted."""
        if not self.newest:
            return
        old, self.folder = self.folder, self.root / str(next(self.names))
        shutil.copytree((old / "published/latest").resolve(), old / "links", copy_function=os.symlink)
        copy(old / "links", self.destination)
        shutil.rmtree(old)
        self.lines, self.unfinished_dump, self.unfinished_update = {self.newest.dump: self.newest}, None, None

    def check(self):
        has_merges = self.newest.dump not in self.lacks_merges
        self.truth(self.newest).assert_is(self.destination / "latest", self.root, has_merges)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_newest_release_is_the_models_after_every_step(tmp_path, waits, seed):
    with ExitStack() as servers:
        publisher = Publisher(tmp_path, seed, servers)
        events = {"pass_day": 5, "new_dump": 3, "lose_day": 1, "find_days": 1, "mirror_dies": 2}
        actions = {"update": 7, "build_latest": 4, "put_in_file": 1, "prune": 2, "move_to_a_copy": 1}
        steps = ["new_dump", "build_latest"]
        for _ in range(STEPS):
            steps += (publisher.rng.choices(list(some), some.values())[0] for some in (events, actions))
        for step in steps:
            print(step, publisher.wiki.today, publisher.head)
            getattr(publisher, step)()
            if publisher.newest and step in actions:
                publisher.check()
