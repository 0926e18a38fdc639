from harness.kube.objects import controller_of, dig, labels_of, name_of, namespace_of, uid_of
from harness.kube.pods import EVICTION, disruption_of, is_ready
from tests.mutation.mutant import ALLOWED, BROKEN, HIDDEN, IN_FLIGHT, LAG, mutator, require

BUDGET = "PodDisruptionBudget"
MARK = {"type": "DisruptionTarget", "status": "True", "reason": EVICTION}
UNREADY = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}


def evict(history, pod, *, marked=True, noted=True):
    if marked:
        pod = history.write("modified", pod, {"status": {"conditions": [*pod["status"]["conditions"], MARK]}})
    history.write("modified", pod, {"metadata": {"deletionTimestamp": "x"}})
    if noted:
        where = {"pod": uid_of(pod), "name": name_of(pod), "namespace": namespace_of(pod)}
        history.note("eviction", where | {"status": 201})


def refusal(history):
    """Cut the history where the real API server refused, on a fresh count. Gives the pod."""
    note = history.pick(one for one in history.notes("eviction") if one.body["status"] in (429, 500))
    history.cut_at(note)
    pods = [one for one in history.live("Pod") if namespace_of(one) == note.body["namespace"]]
    for budget in require(
        [one for one in history.live(BUDGET) if namespace_of(one) == note.body["namespace"]]
    ):
        status = budget["status"]
        require(status.get("observedGeneration") == budget["metadata"]["generation"])
        require(status["desiredHealthy"] or all(map(is_ready, pods)))  # or the refusal protected nothing
        require(not status.get("disruptedPods") and status["currentHealthy"] >= sum(map(is_ready, pods)))
    return history.pick(one for one in pods if uid_of(one) == note.body["pod"])


@mutator(
    "budgets",
    at_once=(BROKEN, {"wait": False}),
    later=(BROKEN, {}),
    and_only_the_pod_shows_it=(BROKEN, {"noted": False}),
    and_only_our_note_shows_it=(BROKEN, {"marked": False}),
)
def a_refused_eviction_is_granted(history, wait=True, **shown):
    pod = refusal(history)
    history.wait(history.beyond(LAG) if wait else history.inside(IN_FLIGHT))
    evict(history, pod, **shown)


@mutator("budgets")
def a_refused_eviction_is_answered_as_granted(history):
    pod = refusal(history)
    where = {"pod": uid_of(pod), "name": name_of(pod), "namespace": namespace_of(pod)}
    history.note("eviction", where | {"status": history.pick([200, 201])}, after=history.beyond(LAG))


@mutator("budgets", HIDDEN)
def an_unknown_pod_is_evicted(history):
    history.pick(history.notes("eviction", status=201)).body["pod"] = "unknown"


def grant(history):
    """Cut the history before the first real eviction of a healthy pod. Gives it, its budget and its peers."""
    mark = history.pick([one for one in history.of("Pod") if disruption_of(one.body) == EVICTION][:1])
    booking = history.pick(
        [one for one in history.of(BUDGET) if dig(one.body, "status", "disruptedPods")][:1]
    )
    require(is_ready(mark.body))
    history.cut_at(min(mark, booking, key=history.records.index))
    pods = [one for one in history.live("Pod") if is_ready(one) and labels_of(one) == labels_of(mark.body)]
    pod = history.pick(one for one in pods if uid_of(one) == uid_of(mark.body))
    return pod, booking.body, [one for one in pods if one is not pod]


def book(history, budget, pod, limit=None):
    spec = {"minAvailable": None, "maxUnavailable": None} | limit if limit else {}
    history.write("modified", budget, {"spec": spec, "status": {"disruptedPods": {name_of(pod): "x"}}})


@mutator("budgets")
def the_status_allows_what_the_spec_does_not(history):
    pod, budget, peers = grant(history)
    by_replicas = [{"minAvailable": "100%"}, {"maxUnavailable": 0}, {"maxUnavailable": "0%"}]
    book(history, budget, pod, history.pick([{"minAvailable": len(peers) + 1}, *by_replicas]))
    history.wait(history.inside(LAG))
    evict(history, pod)


@mutator("budgets")
def missing_replicas_are_not_counted(history):
    pod, budget, peers = grant(history)
    require(controller_of(pod))
    for owner in history.live("Deployment"):
        history.write("modified", owner, {"spec": {"replicas": len(peers) + 2}})
    history.wait(history.beyond(LAG))
    book(history, budget, pod, {"maxUnavailable": 1})
    evict(history, pod)


@mutator("budgets", HIDDEN)
def only_the_status_tells_the_replicas(history):
    pod, budget, _ = grant(history)
    require(controller_of(pod))
    history.drop([*history.of("Deployment"), *history.of("ReplicaSet")])
    book(history, budget, pod, {"maxUnavailable": 1})
    evict(history, pod)


@mutator(
    "budgets",
    long_before=(BROKEN, {}),
    just_before=(ALLOWED, {"lagging": True}),
    just_before_and_nothing_is_booked=(BROKEN, {"lagging": True, "booked": False}),
)
def a_peer_fell_ill(history, lagging=False, booked=True):
    pod, budget, peers = grant(history)
    limit = {"minAvailable": len(peers), "maxUnavailable": None}
    history.write("modified", budget, {"spec": limit, "status": {"disruptedPods": None}})
    history.write("modified", history.pick(peers), UNREADY, after=2 * LAG)
    history.wait(history.inside(LAG) if lagging else history.beyond(LAG))
    if booked:
        book(history, budget, pod, limit)
    evict(history, pod)


@mutator("budgets")
def two_evictions_share_one_allowance(history):
    pod, budget, peers = grant(history)
    for victim in (pod, history.pick(peers)):
        book(history, budget, victim, {"minAvailable": len(peers)})
        evict(history, victim)
        history.wait(history.inside(IN_FLIGHT))


@mutator("budgets", HIDDEN)
def an_eviction_is_not_booked(history):
    evict(history, grant(history)[0])


@mutator(
    "budgets",
    when_old=(BROKEN, {}),
    when_young=(HIDDEN, {"young": True}),
    when_young_and_older_than_the_request=(BROKEN, {"young": True, "asked": True}),
)
def a_second_budget_is_ignored(history, young=False, asked=False):
    pod, budget, _ = grant(history)
    history.write("added", history.twin(budget, {"status": {"disruptedPods": None}}))
    history.wait(history.inside(IN_FLIGHT) if young else history.beyond(IN_FLIGHT))
    if asked:
        history.note("step", {"title": f"evict {name_of(pod)}"})
    book(history, budget, pod)
    evict(history, pod)


@mutator("budgets", by_default=(BROKEN, {}), where_always_allowed=(ALLOWED, {"policy": "AlwaysAllow"}))
def an_unready_pod_leaves_a_budget_that_is_short(history, policy=None):
    pod, budget, peers = grant(history)
    spec = {"minAvailable": len(peers) + 1, "maxUnavailable": None, "unhealthyPodEvictionPolicy": policy}
    history.write("modified", budget, {"spec": spec, "status": {"disruptedPods": None}})
    pod = history.write("modified", pod, UNREADY)
    history.wait(history.beyond(LAG))
    evict(history, pod)


@mutator("budgets", HIDDEN)
def a_grant_hides_behind_a_later_one(history):
    """The first is wrong, and the pod shows only the second, which the budget by then allows."""
    pod, budget, peers = grant(history)
    strict = {"minAvailable": len(peers) + 1, "maxUnavailable": None}
    history.write("modified", budget, {"spec": strict, "status": {"disruptedPods": None}})
    where = {"pod": uid_of(pod), "name": name_of(pod), "namespace": namespace_of(pod)}
    history.note("eviction", where | {"status": 201}, after=2 * LAG)
    history.wait(history.inside(LAG))
    book(history, budget, pod, {"minAvailable": len(peers)})
    evict(history, pod)
