from harness.kube.objects import dig, name_of, namespace_of, uid_of
from harness.kube.pods import PREEMPTION, disruption_of, node_of
from tests.mutation.mutant import ALLOWED, BROKEN, HIDDEN, IN_FLIGHT, LAG, copied, mutator, require

QUIET = 6 * LAG  # before the preemptor comes
LATER = {"status": {"startTime": "2100-01-01T00:00:00Z"}}
SHOWN = {
    "": (BROKEN, {}),
    "with no event": (BROKEN, {"shown": "mark"}),
    "in an event alone": (BROKEN, {"shown": "event"}),
    "in a reworded event alone": (BROKEN, {"shown": "reworded"}),
}


class Preemption:
    """The first preemption of a recording, after a quiet spell. It competes for slots alone."""

    def __init__(self, history, shown="both"):
        self.history = history
        events = [one.body for one in history.of("Event") if one.body["reason"] == "Preempted"]
        preemptor = require(events)[0]["related"]["uid"]
        taken = [one["involvedObject"]["uid"] for one in events if one["related"]["uid"] == preemptor]
        require(len(taken) == len(events))
        self.arrival = history.pause_before(history.versions({"metadata": {"uid": preemptor}})[0], QUIET)
        self.preemptor = self.arrival.body
        require(not self.preemptor["spec"].get("topologySpreadConstraints"))
        self.victims = [one for one in history.live("Pod", self.arrival) if uid_of(one) in taken]
        self.victim = copied(history.pick(self.victims))
        self.node = next(
            one for one in history.live("Node", self.arrival) if name_of(one) == node_of(self.victim)
        )
        self.slot = history.pick(name for name in self.requests(self.preemptor) if "/slot" in name)
        self.priority = self.victim["spec"]["priority"]
        if shown == "mark":
            history.drop(history.of("Event"))
        elif shown != "both":
            self.unmark(reworded=shown == "reworded")

    def unmark(self, *, reworded):
        for record in self.history.of("Pod"):
            if disruption_of(record.body) == PREEMPTION:
                conditions = record.body["status"]["conditions"]
                conditions[:] = [one for one in conditions if one["type"] != "DisruptionTarget"]
        for record in self.history.of("Event") if reworded else ():
            record.body["message"] = "Made way for another pod"

    def requests(self, pod):
        return dig(pod["spec"]["containers"][0], "resources", "requests") or {}

    def slots(self, pod):
        return int(self.requests(pod)[self.slot])

    def holding(self, slots):
        return {
            "spec": {"containers": [{"name": "main", "resources": {"requests": {self.slot: str(slots)}}}]}
        }

    def widen(self, slots):
        room = int(self.node["status"]["allocatable"][self.slot]) + slots
        self.history.change(self.node, {"status": {"allocatable": {self.slot: str(room)}}})

    def neighbour(self, *patches):
        """A pod like the victim, on room that is added for it."""
        pod = self.history.twin(self.victim)
        for patch in patches:
            pod = copied(pod, patch)
        self.history.from_the_start(pod)
        self.widen(self.slots(pod))
        return pod

    def without_budgets(self):
        require(not self.history.of("PodDisruptionBudget"))
        return self


@mutator("preemption", **SHOWN)
def a_pod_whose_policy_is_never_preempts(history, shown="both"):
    scene = Preemption(history, shown)
    # Another pod of its priority was placed a moment before, and must not take the blame.
    placed = history.twin(scene.preemptor)
    history.insert(scene.arrival._replace(body=placed), {}, before=scene.arrival, type="added")
    history.insert(
        scene.arrival._replace(body=placed), {"spec": {"nodeName": "elsewhere"}}, before=scene.arrival
    )
    history.change(scene.preemptor, history.priority(scene.preemptor["spec"]["priority"], "Never"))


@mutator("preemption", **SHOWN)
def the_victim_is_not_of_lower_priority(history, shown="both"):
    scene = Preemption(history, shown)
    history.change(scene.victim, history.priority(scene.preemptor["spec"]["priority"] + history.pick([0, 1])))


@mutator("preemption", **SHOWN)
def a_lower_pod_is_spared(history, shown="both"):
    scene = Preemption(history, shown).without_budgets()
    scene.neighbour(history.priority(scene.priority - history.pick([1, 100])))


@mutator("preemption")
def a_like_pod_that_started_later_is_spared(history):
    Preemption(history).without_budgets().neighbour(LATER)


@mutator("preemption", **SHOWN)
def the_node_had_room(history, shown="both"):
    scene = Preemption(history, shown)
    scene.widen(scene.slots(scene.preemptor))


@mutator("preemption")
def the_victims_free_too_little(history):
    scene = Preemption(history)
    require(node_of(history.versions(scene.preemptor)[-1].body))
    history.change(scene.preemptor, scene.holding(int(scene.node["status"]["allocatable"][scene.slot]) + 1))


@mutator("preemption")
def a_bystander_is_taken_too(history):
    scene = Preemption(history)
    bystander = scene.neighbour(scene.holding(0), {"metadata": {"labels": None}})
    mark = next(one for one in history.versions(scene.victim) if disruption_of(one.body))
    history.insert(mark._replace(body=bystander), {"status": mark.body["status"]}, before=mark)


@mutator("preemption")
def the_node_is_closed_to_the_preemptor(history):
    scene = Preemption(history)
    closures = [{"unschedulable": True}, {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}]
    history.change(scene.node, {"spec": history.pick(closures)})


@mutator("preemption")
def no_pod_is_waiting(history):
    history.drop(history.versions(Preemption(history, "mark").preemptor))


@mutator(
    "preemption",
    with_a_lower_victim=(BROKEN, {"by": "priority"}),
    with_a_later_victim=(BROKEN, {"by": "start"}),
    with_fewer_victims=(BROKEN, {"by": "count"}),
)
def a_cheaper_node_is_passed_over(history, by):
    scene = Preemption(history).without_budgets()
    require(by == "priority" or (len(scene.victims) > 1) == (by == "count"))
    slots, lowest = scene.slots(scene.preemptor), min(one["spec"]["priority"] for one in scene.victims)
    history.change(scene.preemptor, {"spec": {"affinity": None, "nodeSelector": None}})
    node = history.twin(scene.node, {"status": {"allocatable": {scene.slot: str(slots)}}})
    pod = history.twin(scene.victim, scene.holding(slots) | (LATER if by == "start" else {}))
    pod = copied(pod, history.priority(lowest - (by == "priority") * history.pick([1, 100])))
    history.from_the_start(node)
    history.from_the_start(copied(pod, {"spec": {"nodeName": name_of(node)}}))


@mutator("preemption", when_old=(BROKEN, {}), when_young=(HIDDEN, {"young": True}))
def a_budget_is_broken_needlessly(history, young=False):
    scene = Preemption(history).without_budgets()
    require(len(scene.victims) == 1 and scene.priority + 1 < scene.preemptor["spec"]["priority"])
    scene.neighbour(history.priority(scene.priority + 1))
    history.change(scene.victim, {"metadata": {"labels": {"guarded": "yes"}}})
    budget = {
        "kind": "PodDisruptionBudget",
        "metadata": {"namespace": namespace_of(scene.victim)},
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"guarded": "yes"}}},
        "status": {"observedGeneration": 1, "disruptionsAllowed": 0},
    }
    made = scene.arrival._replace(kind=budget["kind"], body=history.twin(budget))
    age = history.inside(IN_FLIGHT) if young else history.beyond(LAG)
    history.insert(made, {}, before=scene.arrival, type="added", earlier=age)


@mutator(
    "preemption",
    long_before=(BROKEN, {"between": (LAG + 0.02, 2 * LAG)}),
    within_the_lag=(HIDDEN, {"between": (IN_FLIGHT + 0.1, 2 * IN_FLIGHT)}),
    as_the_preemptor_came=(ALLOWED, {"between": (0, IN_FLIGHT)}),
)
def room_came_free(history, between):
    scene = Preemption(history)
    leaver = scene.neighbour(scene.holding(scene.slots(scene.preemptor)), history.priority(10**9))
    age = history.pick([*between, history.chance.uniform(*between)])
    history.insert(scene.arrival._replace(body=leaver), {}, before=scene.arrival, type="deleted", earlier=age)


@mutator(
    "preemption",
    whose_policy_is_never=(BROKEN, {"policy": "Never"}),
    whose_policy_is_never_with_no_event=(BROKEN, {"policy": "Never", "told": False}),
    that_needs_no_room=(HIDDEN, {"needless": True}),
    that_needs_its_room=(ALLOWED, {}),
)
def a_leaving_victim_is_claimed_by_a_second_pod(
    history, policy="PreemptLowerPriority", told=True, needless=False
):
    scene = Preemption(history)
    event = next(
        one for one in history.of("Event") if one.body["involvedObject"]["uid"] == uid_of(scene.victim)
    )
    require(
        len(scene.victims) == 1 and scene.victim["metadata"]["uid"] in map(uid_of, history.live("Pod", event))
    )
    del history.records[history.records.index(event) + 1 :]
    second = history.twin(scene.preemptor, history.priority(scene.preemptor["spec"]["priority"] + 1, policy))
    second = history.write("added", second, scene.holding(0) if needless else {}, after=history.beyond(LAG))
    history.write("modified", second, {"status": {"nominatedNodeName": name_of(scene.node)}})
    if told:
        claim = {"message": f"Preempted by pod {uid_of(second)} on node", "related": {"uid": uid_of(second)}}
        history.write("added", history.twin(event.body, claim))


@mutator("preemption", HIDDEN)
def the_mark_is_reworded(history):
    Preemption(history, "mark")
    for record in history.of("Pod"):
        for condition in dig(record.body, "status", "conditions") or ():
            if condition.get("reason") == PREEMPTION:
                condition["reason"] = "MadeWay"


@mutator("preemption", HIDDEN)
def the_victim_is_not_on_record(history):
    history.drop(history.versions(Preemption(history).victim))
