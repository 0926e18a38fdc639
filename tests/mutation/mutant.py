"""A recording open to mutation, and the register of mutators.

A mutator knows from how it builds a mutant that the mutant is wrong. It never asks `harness.model`.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import orjson

from harness.history import Record
from harness.kube.objects import merged, revision_of, uid_of
from tests.checkers.altering import Draft

# The manual's allowances, stated again so that a change to the checkers' own shows up here.
LAG, IN_FLIGHT = 3.0, 1.0

BROKEN = "broken"  # the evidence decides: it must fail
HIDDEN = "hidden"  # the evidence is missing or unreadable: it must not pass
ALLOWED = "allowed"  # a control, just inside an allowance: it must pass, as excused or judged


class Mutator(NamedTuple):
    name: str
    checker: str
    sort: str
    mutate: Callable


class Unsuitable(Exception):
    """This recording has nothing for the mutator to work on."""


MUTATORS = []


def mutator(checker, sort=BROKEN, **variants):
    """Register a function of a `Mutant`. Each variant is a name, and the sort and keywords of one mutator."""

    def register(function):
        for label, (variant_sort, keywords) in (variants or {"": (sort, {})}).items():
            name = f"{function.__name__} {label}".strip().replace("_", " ")
            MUTATORS.append(Mutator(name, checker, variant_sort, lambda one, k=keywords: function(one, **k)))
        return function

    return register


def require(condition):
    if not condition:
        raise Unsuitable
    return condition


def copied(body, change=None):
    return orjson.loads(orjson.dumps(merged(body, change or {})))


class Mutant(Draft):
    def __init__(self, about, text, chance):
        self.about = about
        self.records = [Record(*fields) for fields in orjson.loads(text)]
        self.chance = chance
        self._serial = itertools.count()

    def pick(self, options):
        return self.chance.choice(require(list(options)))

    def inside(self, edge):
        """At the edge of an allowance as often as anywhere within it."""
        return self.pick([edge - 0.02, self.chance.uniform(0.02, edge - 0.02)])

    def beyond(self, edge):
        return self.pick([edge + 0.02, edge + self.chance.uniform(0.02, 3 * edge)])

    def notes(self, topic, **fields):
        return [one for one in self.records if one.kind == topic and fields.items() <= one.body.items()]

    def versions(self, obj):
        return [one for one in self.records if one.is_object and uid_of(one.body) == uid_of(obj)]

    def live(self, kind, before=None):
        """The objects of a kind at the end, or just before a record."""
        found = {}
        for record in itertools.takewhile(lambda one: one is not before, self.records):
            if record.kind == kind and record.is_object:
                found[uid_of(record.body)] = None if record.type == "deleted" else record.body
        return [body for body in found.values() if body]

    def change(self, obj, patch):
        """Apply a merge patch to every version of one object."""
        for record in self.versions(obj):
            body = copied(record.body, patch)
            record.body.clear()
            record.body.update(body)

    def twin(self, obj, patch=None):
        """Another object like it."""
        name = f"twin-{next(self._serial)}"
        fresh = {"name": name, "uid": name, "ownerReferences": None, "deletionTimestamp": None}
        return copied(merged(obj, {"metadata": fresh}), patch)

    def from_the_start(self, obj):
        self.records.insert(
            0, Record(0, "listed", obj["kind"], copied(obj, {"metadata": {"resourceVersion": "1"}}))
        )

    def pause_before(self, record, seconds):
        """Let time pass, so that no cache can be behind. Gives the record as it now is."""
        index = self.records.index(record)
        self.records[index:] = [one._replace(at=one.at + seconds) for one in self.records[index:]]
        return self.records[index]

    def cut_at(self, record):
        del self.records[self.records.index(record) :]

    def write(self, type_, obj, patch=None, *, after=0.001):
        """Go on with the history: one more change, so many seconds after the last record."""
        revision = max(revision_of(one.body) for one in self.records if one.is_object) + 1
        body = copied(merged(obj, patch or {}), {"metadata": {"resourceVersion": str(revision)}})
        self.records.append(Record(self.records[-1].at + after, type_, body["kind"], body))
        return body

    def note(self, topic, body, *, after=0.001):
        self.records.append(Record(self.records[-1].at + after, "note", topic, body))

    def wait(self, seconds):
        self.note("step", {"title": "wait"}, after=seconds)

    def priority(self, value, policy="PreemptLowerPriority"):
        """A patch for a pod, whose class is there, so that only one promise breaks."""
        kind = {"kind": "PriorityClass", "metadata": {}, "value": value, "preemptionPolicy": policy}
        self.from_the_start(kind := self.twin(kind))
        return {"spec": {"priority": value, "preemptionPolicy": policy, "priorityClassName": uid_of(kind)}}

    def new_pod(self, namespace=None, **resources):
        """One like a recorded pod, waiting, and with only these resources."""
        model = self.pick(one.body for one in self.of("Pod") if one.type == "added")
        pod = self.twin(model, {"metadata": {"annotations": None}, "status": None, "spec": None})
        pod["metadata"]["namespace"] = namespace or model["metadata"]["namespace"]
        pod["spec"] = {"containers": [{"name": "main", "resources": resources}]} | self.priority(0)["spec"]
        return pod
