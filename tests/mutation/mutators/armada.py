from harness.kube.objects import name_of
from tests.mutation.mutant import ALLOWED, BROKEN, HIDDEN, IN_FLIGHT, mutator, require

VIEW_LAG = 1.0  # of the bundled scheduler


def events(history, event, **fields):
    return history.notes("armada", event=event, **fields)


def follow(history, record, event):
    history.records.insert(
        history.records.index(record) + 1, record._replace(body=record.body | {"event": event})
    )


def delay(history, records, seconds):
    for record in records:
        record.body["time"] += seconds
        history.move([record], to=record.at + seconds)


@mutator("armada-life-cycles")
def a_job_runs_without_a_lease(history):
    history.drop(events(history, "leased", job=history.pick(events(history, "running")).body["job"]))


@mutator("armada-life-cycles")
def a_job_is_leased_twice(history):
    follow(history, history.pick(events(history, "leased")), "leased")


@mutator("armada-life-cycles")
def a_job_goes_on_after_its_end(history):
    end = history.pick([*events(history, "failed"), *events(history, "cancelled")])
    follow(history, end, history.pick(["queued", "leased", "succeeded", "failed"]))


@mutator("armada-life-cycles")
def a_victim_does_not_fail(history):
    follow(history, history.pick(events(history, "preempted")), history.pick(["queued", "succeeded"]))


@mutator("armada-life-cycles", HIDDEN)
def an_event_is_renamed(history):
    history.pick(events(history, "running")).body["event"] = "started"


@mutator(
    "armada-victims",
    not_preemptible=(BROKEN, {"preemptible": False}),
    unknown=(HIDDEN, {"preemptible": None}),
)
def the_class_of_a_victim_is(history, preemptible):
    job = history.pick(events(history, "preempted")).body["job"]
    events(history, "submitted", job=job)[0].body["preemptible"] = preemptible


def member(history):
    job = history.pick(one.body["job"] for one in events(history, "submitted") if one.body["gang"])
    require(events(history, "leased", job=job))
    return job


@mutator("armada-gangs", too_late=(BROKEN, {}), a_moment_late=(ALLOWED, {"lagging": True}))
def a_member_is_leased(history, lagging=False):
    lease = events(history, "leased", job=member(history))
    delay(history, lease, history.inside(IN_FLIGHT) / 2 if lagging else history.beyond(IN_FLIGHT))


@mutator("armada-gangs")
def a_gang_starts_a_member_short(history):
    job = member(history)
    history.drop([one for one in history.notes("armada", job=job) if one.body["event"] != "submitted"])
    history.note(
        "armada", history.notes("armada", event="queue")[0].body, after=history.beyond(3 * IN_FLIGHT)
    )


@mutator("armada-gangs")
def a_member_outlives_its_gang(history):
    job = member(history)
    ending = [*require(events(history, "preempted", job=job)), *events(history, "failed", job=job)]
    delay(history, ending, history.beyond(IN_FLIGHT))


def robbery(history):
    """A preemption by fair share between two queues of equal weight, after a quiet spell on both clocks."""
    first = require([one for one in events(history, "preempted") if "fair share" in one.body["reason"]])[0]
    queues = [one.body for one in events(history, "queue")]
    require(len(queues) == 2 and queues[0]["factor"] == queues[1]["factor"])
    rival = next(one["queue"] for one in queues if one["queue"] != first.body["queue"])
    asked = events(history, "submitted", queue=rival)[0]
    for record in history.records[history.records.index(asked) :]:
        if "time" in record.body:
            record.body["time"] += 10
    history.pause_before(asked, 10)
    return events(history, "preempted", job=first.body["job"])[0], rival


def double_the_pool(history):
    """The incumbent held the whole pool, so it now holds just half."""
    used = events(history, "running")[0].body["node"]
    node = history.twin(next(one for one in history.live("Node") if name_of(one) == used))
    history.from_the_start(node)
    return node


def ask(history, queue, like, name, *steps):
    """Another job, with its events so many seconds before the record `like`."""
    submission = events(history, "submitted", job=like.body["job"])[0].body | {"gang": None}
    for event, before in steps:
        body = submission | {"event": event, "job": name, "queue": queue, "time": like.body["time"] - before}
        history.add(like.at - before, "note", "armada", **body)


@mutator(
    "armada-fair-share",
    exactly=(BROKEN, {}),
    since_a_job_ended=(BROKEN, {"ended": (VIEW_LAG + 0.02, 5)}),
    since_a_job_ended_a_moment_before=(HIDDEN, {"ended": (0.3, VIEW_LAG - 0.02)}),
    until_a_node_was_lost=(ALLOWED, {"lost": True}),
)
def the_victims_queue_is_at_its_share(history, ended=None, lost=False):
    preemption, rival = robbery(history)
    node = double_the_pool(history)
    for number in range(history.chance.randint(8, 20)):
        ask(history, rival, preemption, f"more-{number}", ("submitted", 7), ("queued", 7))
    if ended:
        life = [("submitted", 7), ("queued", 7), ("leased", 6), ("cancelled", history.chance.uniform(*ended))]
        ask(history, preemption.body["queue"], preemption, "past", *life)
    if lost:
        history.add(preemption.at + history.inside(IN_FLIGHT), "deleted", "Node", **node)


@mutator("armada-fair-share")
def nobody_else_wants_the_room(history):
    _, rival = robbery(history)
    history.drop([one for one in history.notes("armada", queue=rival) if "job" in one.body])
    history.wait(history.inside(1))


@mutator("armada-fair-share")
def weight_gives_the_victims_queue_its_room(history):
    preemption, rival = robbery(history)
    double_the_pool(history)
    ask(history, rival, preemption, "more", ("submitted", 7), ("queued", 7))
    events(history, "queue", queue=rival)[0].body["factor"] *= history.chance.randint(2, 9)


@mutator("armada-fair-share", HIDDEN)
def the_reason_is_reworded(history):
    robbery(history)[0].body["reason"] = history.pick(["", "Preempted by scheduler for fairness"])
