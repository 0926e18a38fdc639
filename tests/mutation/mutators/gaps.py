from harness.history import Record
from tests.mutation.mutant import ALLOWED, HIDDEN, LAG, mutator, require

OUTAGE = {"name": "API server restart", "target": "kube-apiserver"}
RELISTING = 10  # seconds


@mutator(
    "history",
    with_no_outage=(HIDDEN, {"phases": ()}),
    long_after_an_outage=(HIDDEN, {"late": True}),
    in_an_outage_that_never_ends=(HIDDEN, {"phases": ("start",)}),
    and_no_listing_follows=(HIDDEN, {"listed": False}),
    that_began_before_the_last_record=(HIDDEN, {"early": True}),
    as_an_outage_ends=(ALLOWED, {}),
)
def a_watch_has_a_gap(history, phases=("start", "end"), late=False, listed=True, early=False):
    kind, since = history.pick(["Pod", "Node", "PriorityClass"]), history.records[-1].at
    objects = require(history.live(kind))
    if early:
        since = history.of(kind)[-1].at - history.beyond(LAG)
        require(since >= 0)
    for phase in phases:
        history.note("fault", OUTAGE | {"phase": phase}, after=2)
    until = history.records[-1].at + (history.beyond(RELISTING) if late else history.inside(RELISTING))
    history.records.append(Record(until, "gap", kind, {"since": since, "reason": "the watch expired"}))
    history.records += [Record(until, "listed", kind, one) for one in objects if listed]
