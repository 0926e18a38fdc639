"""Real histories, and ways to falsify them."""

import copy
from pathlib import Path

from harness.checkers import check
from harness.history import History, Record, open_history
from harness.kube.objects import merged
from harness.verdict import worst

HISTORIES = Path(__file__).with_name("histories")


class Draft:
    """A recorded history, open to change. Objects are picked by kind and by the start of their name."""

    def __init__(self, name):
        history = open_history(HISTORIES / f"{name}.jsonl")
        self.about = history.about
        self.records = list(history)

    def of(self, kind, name=""):
        return [
            record
            for record in self.records
            if record.kind == kind and record.body.get("metadata", {}).get("name", "").startswith(name)
        ]

    def first(self, kind, name="", where=bool):
        return next(record for record in self.of(kind, name) if where(record.body))

    def edit(self, kind, name, change, *, since=0):
        """Apply a merge patch to every version of the objects."""
        chosen = [record for record in self.of(kind, name) if record.at >= since]
        assert chosen, f"there is no {kind} {name}"
        for record in chosen:
            body = merged(record.body, change)
            record.body.clear()
            record.body.update(body)
        return self

    def resize(self, name, **resources):
        containers = self.first("Pod", name).body["spec"]["containers"]
        return self.edit("Pod", name, {"spec": {"containers": [containers[0] | {"resources": resources}]}})

    def drop(self, records):
        unwanted = set(map(id, records))
        assert unwanted, "there is nothing to drop"
        self.records = [record for record in self.records if id(record) not in unwanted]
        return self

    def insert(self, source, change, *, before, type="modified", earlier=0.0):
        """Write a changed copy of one record just before another, `earlier` seconds ahead of it."""
        body = merged(copy.deepcopy(source.body), change)
        body["metadata"]["resourceVersion"] = str(int(before.body["metadata"]["resourceVersion"]) - 1)
        self.records.insert(self.records.index(before), Record(before.at - earlier, type, source.kind, body))
        return self

    def move(self, records, *, to):
        """Let the records arrive at another time. Their resourceVersions stay."""
        moved = [record._replace(at=to) for record in records]
        self.drop(records)
        self.records = sorted([*self.records, *moved], key=lambda record: record.at)
        return self

    def add(self, at, type, kind, /, **body):
        self.records = sorted([*self.records, Record(at, type, kind, body)], key=lambda record: record.at)
        return self

    def gap(self, kind, *, around):
        return self.add(around.at + 0.5, "gap", kind, since=around.at - 0.5, reason="the watch expired")

    def findings(self, checker=None):
        findings = check(History(self.records, self.about))
        return [finding for finding in findings if checker in (None, finding.kind)]

    def verdict(self, checker=None):
        findings = self.findings(checker)
        assert findings, f"the {checker} checker had nothing to say"
        return worst(finding.verdict for finding in findings)

    def says(self, checker=None):
        """The findings as text, with the padding of their tables taken out."""
        return "\n".join(
            " ".join(line.split()) for one in self.findings(checker) for line in str(one).splitlines()
        )
