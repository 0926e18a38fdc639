import re

from harness.kube.objects import uid_of
from tests.mutation.mutant import ALLOWED, BROKEN, HIDDEN, IN_FLIGHT, LAG, copied, mutator, require

FIGURES = {"memory": "memory", "ephemeral-storage": "disk", "inodes": "inodes", "pids": "pids"}
NOISE = {"memory": 1 << 20, "disk": 1 << 20, "inodes": 8, "pids": 1}
BYTES = ("memory", "disk")


class Eviction:
    """The first eviction under pressure of a recording."""

    def __init__(self, history, figures=tuple(NOISE), *, alone=False):
        self.history = history
        events = [one for one in history.of("Event") if one.body["reason"] == "Evicted"]
        require(len(events) == 1 or not alone)
        self.event = require(events)[0]
        resource = require(re.search(r"low on resource: ([\w-]+)", self.event.body["message"]))[1]
        self.resource, self.figure = resource, FIGURES[resource]
        require(self.figure in figures)
        self.uid = self.event.body["involvedObject"]["uid"]
        self.victim = copied(next(one for one in history.live("Pod", self.event) if uid_of(one) == self.uid))
        self.priority = self.victim["spec"]["priority"]
        self.samples = history.notes("usage")
        self.used = max(one.body["pods"].get(self.uid, {}).get(self.figure, 0) for one in self.samples)

    def rival(self, lower_by=1, more=None):
        """A pod like the victim, running all along, which uses more than any noise could account for."""
        pod = self.history.twin(self.victim, self.history.priority(self.priority - lower_by))
        self.history.from_the_start(pod)
        more = self.history.beyond(3 * NOISE[self.figure]) + 1 if more is None else more
        for sample in self.samples:
            sample.body["pods"][uid_of(pod)] = {self.figure: int(self.used + more)}
        return pod

    def then(self, pod, patch, seconds):
        """A change to a pod, so long after the eviction."""
        revision = {"metadata": {"resourceVersion": self.event.body["metadata"]["resourceVersion"]}}
        self.history.add(self.event.at + seconds, "modified", "Pod", **copied(copied(pod, patch), revision))

    def reword(self, old, new):
        for record in (self.event, *self.history.versions(self.victim)):
            status = record.body.get("status", {})
            for holder in (record.body, status, *status.get("conditions", ())):
                if "message" in holder:
                    holder["message"] = re.sub(old, new, holder["message"])


@mutator("eviction", **{f"for {one}": (BROKEN, {"figure": one}) for one in NOISE})
def a_lower_priority_is_spared(history, figure):
    Eviction(history, [figure]).rival(history.pick([1, 500]))


@mutator("eviction", beyond_the_noise=(BROKEN, {}), within_the_noise=(ALLOWED, {"more": 1}))
def a_larger_user_is_spared(history, more=None):
    Eviction(history, alone=bool(more)).rival(0, more)


@mutator("eviction")
def a_pod_within_its_request_goes_first(history):
    scene = Eviction(history, BYTES)
    scene.rival(-history.pick([1, 500]), more=1 << 30)
    roomy = [{"name": "main", "resources": {"requests": {scene.resource: str(2 * scene.used)}}}]
    history.change(scene.victim, {"spec": {"containers": roomy}})


@mutator("eviction")
def the_pod_that_ranked_first_is_deleted_just_after(history):
    scene = Eviction(history)
    scene.then(scene.rival(), {"metadata": {"deletionTimestamp": "x"}}, history.inside(LAG))


@mutator("eviction")
def the_pod_that_ranked_first_is_evicted_second(history):
    scene = Eviction(history)
    second = history.twin(scene.event.body, {"involvedObject": {"uid": uid_of(scene.rival())}})
    history.add(scene.event.at + history.inside(2 * LAG), "added", "Event", **second)


@mutator("eviction", ALLOWED)
def the_pod_that_ranked_first_had_just_ended(history):
    scene = Eviction(history, alone=True)
    scene.then(scene.rival(), {"status": {"phase": "Failed"}}, history.inside(IN_FLIGHT))


@mutator("eviction", **{"": (BROKEN, {}), "of a renamed kubelet": (BROKEN, {"source": "node-agent"})})
def the_wrong_victim_shows_in_an_event_alone(history, source="kubelet"):
    scene = Eviction(history)
    scene.event.body["source"]["component"] = source
    scene.rival()
    history.drop([one for one in history.versions(scene.victim) if one.at >= scene.event.at] or [None])


@mutator(
    "eviction",
    with_its_usage=(BROKEN, {"figures": ["memory"]}),
    without=(HIDDEN, {"figures": ["pids", "inodes"]}),
)
def the_wrong_victim_shows_in_its_status_alone(history, figures):
    scene = Eviction(history, figures)
    require(scene.figure != "memory" or "was using" in scene.event.body["message"])
    scene.rival()
    history.drop(history.of("Event"))


@mutator("eviction", and_wrong=(BROKEN, {"wrong": True}), alone=(HIDDEN, {}))
def the_message_is_reworded(history, wrong=False):
    scene = Eviction(history, BYTES if wrong else NOISE)
    if wrong:
        require("starved_resource" in scene.event.body["metadata"].get("annotations", ()))
        scene.rival(history.pick([1, 500]))
    scene.reword(
        "The node was low on resource: ", history.pick(["The node is low on resource: ", "Short of ", ""])
    )


@mutator("eviction")
def a_critical_or_static_pod_is_evicted(history):
    static = {"metadata": {"annotations": {"kubernetes.io/config.source": "file"}}}
    history.change(Eviction(history).victim, history.pick([static, history.priority(2 * 10**9)]))


@mutator("eviction", HIDDEN)
def the_rival_started_a_moment_before(history):
    scene = Eviction(history)
    pod = scene.rival()
    (listing,) = history.versions(pod)
    history.drop([listing]).add(scene.event.at - history.inside(LAG), "added", "Pod", **listing.body)


@mutator("eviction", of_the_node=(HIDDEN, {"whole": True}), of_the_rival=(HIDDEN, {}))
def the_figures_are_missing(history, whole=False):
    scene = Eviction(history, ["memory"])
    pod = scene.rival()
    for sample in scene.samples:
        sample.body["pods"][uid_of(pod)].clear()
    if whole:
        history.drop(scene.samples)
