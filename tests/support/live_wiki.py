"""A made-up Wikidata that goes on from day to day, publishes what Wikimedia would, and remembers what was true."""

import json
import random
import shutil
from dataclasses import dataclass
from datetime import timedelta

from support import make_changes
from support.check_release import assert_faithful
from support.dumps import item, item_snak, snak, statement, write_dump
from support.wikimedia import write_redirect_tables
from wikidata_parquet import open_release
from wikidata_parquet.format.days import add_days

ITEMS = 120


@dataclass(frozen=True)
class State:
    lines: dict  # of the entities, by id
    redirects: dict  # the direct target of each id

    def assert_is(self, release, scratch, with_redirects=True):
        assert_faithful(write_dump(scratch / "expected.json", [line.encode() for line in self.lines.values()]), release)
        if with_redirects:
            assert dict(open_release(release).scan("redirects").collect().rows()) == self.ends

    @property
    def ends(self):
        def end(id_):
            return end(self.redirects[id_]) if id_ in self.redirects else id_

        return {id_: end(id_) for id_ in self.redirects}


def _first_entities(rng):
    def claims(number):
        kind = make_changes.ARTICLE if number % 4 == 0 else f"Q{rng.randint(1, ITEMS)}"
        return statement(item_snak("P31", kind)), statement(snak(f"P{number % 3 + 1}", "string", f"text {number}"))

    datatypes = {"P1": "string", "P2": "string", "P3": "string", "P31": "wikibase-item"}
    properties = [item(id_, type="property", datatype=datatype) for id_, datatype in datatypes.items()]
    return map(json.dumps, properties + [item(f"Q{number}", *claims(number)) for number in range(1, ITEMS + 1)])


class LiveWiki:
    """It begins with three days of changes. `states` has the truth at the end of each day."""

    def __init__(self, root, seed):
        self.root, self.rng = root, random.Random(seed)
        self.wiki = make_changes.Wiki(_first_entities(self.rng), self.rng)
        self.states, self.dumps, self._answers = {}, {}, {}
        self.suppressed = {}  # for each id, the date of the first dump that lacks it
        self.former = {}  # the last line of each entity that is deleted or merged
        self._before_last_edit, self._deleted, self._unpublished = {}, [], {}
        for _ in range(3):
            self.pass_day()

    @property
    def today(self):
        return f"{self.wiki.day:%Y%m%d}"

    def folder_of(self, day):
        return self.root / "other/incr/wikidatawiki" / day

    def pass_day(self, is_published=True, rare=None):
        """A day that is not published is made up by the next. `rare` are events in place of the random rare ones."""
        wiki = self.wiki
        wiki.day += timedelta(1)
        wiki.revisions[wiki.day].update(self._unpublished)
        if rare is None:
            rare = [self._merge, self._unmerge, self._retarget, self._delete, self._delete_redirect, self._restore]
            rare += [self._lose_last_edit, self._hide_text, self._retype]
            rare = [event for event in rare if self.rng.random() < 0.5]
        events = [self._edit] * 16 + [self._create] * 2 + rare
        for event in self.rng.sample(events, len(events)):
            event()
        self.states[self.today] = State(dict(wiki.lines), dict(wiki.redirects))
        self._unpublished = {} if is_published else wiki.revisions[wiki.day]
        if is_published:
            wiki.write_day(self.folder_of(self.today).parent, wiki.day)
            self.last_published = self.today
            self._answers[self.today] = list(wiki.log)
            self.answer_as_of(self.today)

    def answer_as_of(self, day):
        state = self.states[day]
        entities = {id_: json.loads(line) for id_, line in state.lines.items() if id_ not in self.suppressed}
        known = {"log": self._answers[day], "entities": entities, "redirects": state.redirects}
        (self.root / "api.json").write_text(json.dumps(known))

    def publish_dump(self):
        """It has each entity as of one of three days, lacks one that has just been suppressed, and has older tables."""
        today, wiki = self.today, self.wiki
        recent = [self.states[add_days(today, -back)] for back in range(3)]
        lasting = [id_ for id_ in wiki.items if id_ not in wiki.from_api and all(id_ in one.lines for one in recent)]
        edited = [id_ for id_ in lasting if recent[0].lines[id_] != recent[2].lines[id_]]
        wiki.items.remove(victim := self.rng.choice(self.rng.choice([edited, lasting]) or lasting))
        self.suppressed[victim] = today
        self.answer_as_of(self.last_published)

        ids = sorted({id_ for state in recent for id_ in state.lines} - self.suppressed.keys())
        lines = {id_: line for id_ in ids if (line := self.rng.choice(recent).lines.get(id_))}
        folder = self.root / "wikidatawiki/entities" / today
        write_dump(folder / f"wikidata-{today}-all.json.gz", [line.encode() for line in lines.values()])
        make_changes.write_sums(folder, f"wikidata-{today}")

        later_than = max(self.dumps, default="")
        tables_day = self.rng.choice([day for day in self.states if day > later_than][-6:])
        redirects = self.states[tables_day].redirects
        write_redirect_tables(self.root / "wikidatawiki" / tables_day, redirects, tables_day)
        self.dumps[today] = State(lines, {id_: target for id_, target in redirects.items() if id_ not in lines})
        self.tables_day = tables_day

    def truth(self, dump_date, last_day):
        """Returns what a line of releases must hold. It has a suppressed entity only if its dump had."""
        if not last_day:
            return self.dumps[dump_date]
        state = self.states[last_day]
        gone = {id_ for id_, date in self.suppressed.items() if date <= dump_date}
        return State({id_: line for id_, line in state.lines.items() if id_ not in gone}, state.redirects)

    def hide_day(self, day):
        shutil.move(self.folder_of(day), self.root / f"hidden-{day}")

    def bring_back_day(self, day):
        shutil.move(self.root / f"hidden-{day}", self.folder_of(day))

    def _some_item(self):
        return self.rng.choice(self.wiki.items)

    def _edit(self, shown="whole"):
        id_ = self._some_item()
        self._before_last_edit[id_] = self.wiki.entity(id_)
        self.wiki.save(self.wiki.edited(id_), shown)
        return id_

    def _hide_text(self):
        self.wiki.from_api.add(self._edit("hidden"))

    def _create(self):
        id_ = self.wiki.new_id()
        self.wiki.save(self.wiki.entity(self._some_item()) | {"id": id_})
        self.wiki.items.append(id_)

    def _take_item(self):
        self.wiki.items.remove(id_ := self._some_item())
        self.former[id_] = self.wiki.lines[id_]
        return id_

    def _merge(self):
        """Half of the merges make a chain."""
        wiki = self.wiki
        targets = [id_ for id_ in wiki.redirects.values() if id_ in wiki.items]
        if targets and self.rng.random() < 0.5:
            wiki.items.remove(id_ := self.rng.choice(targets))
            self.former[id_] = wiki.lines[id_]
        else:
            id_ = self._take_item()
        wiki.merge(id_, self._some_item())

    def _unmerge(self):
        if merged := [id_ for id_ in self.wiki.redirects if id_ in self.former]:
            id_ = self.rng.choice(merged)
            self.wiki.save(json.loads(self.former.pop(id_)))
            self.wiki.items.append(id_)

    def _retarget(self):
        if self.wiki.redirects:
            id_, target = self.rng.choice(list(self.wiki.redirects)), self._some_item()
            self.wiki.add_revision(id_, make_changes.text_of({"entity": id_, "redirect": target}))
            self.wiki.redirects[id_] = target

    def _delete(self):
        self._deleted.append(id_ := self._take_item())
        self.wiki.delete(id_)

    def _delete_redirect(self):
        if self.wiki.redirects:
            self.wiki.delete(self.rng.choice(list(self.wiki.redirects)))

    def _restore(self):
        if self._deleted:
            self.restore(json.loads(self.former.pop(self._deleted.pop())))

    def _lose_last_edit(self):
        if edited := [id_ for id_ in self._before_last_edit if id_ in self.wiki.items]:
            self.wiki.items.remove(id_ := self.rng.choice(edited))
            self.wiki.delete(id_)
            self.restore(self._before_last_edit.pop(id_))

    def restore(self, entity):
        self.wiki.note("restore", entity["id"])
        self.wiki.store(entity, entity["lastrevid"], entity["modified"])
        self.wiki.items.append(entity["id"])

    def _retype(self):
        wiki, id_ = self.wiki, self.rng.choice(["P1", "P2", "P3"])
        wiki.datatypes[id_] = "url" if wiki.datatypes[id_] == "string" else "string"
        wiki.save(wiki.entity(id_) | {"datatype": wiki.datatypes[id_]})
        wiki.retype(id_)
