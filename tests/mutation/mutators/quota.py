from harness.kube.objects import namespace_of
from tests.mutation.mutant import ALLOWED, BROKEN, HIDDEN, IN_FLIGHT, LAG, mutator, require

UNIT = {"requests": {"cpu": "1", "memory": "1"}, "limits": {"cpu": "1", "memory": "1"}}  # one of everything
RESOURCES = ("pods", "count/pods", "cpu", "requests.cpu", "limits.cpu", "requests.memory", "limits.memory")


class Team:
    """A recorded quota played again in a namespace of its own, with pods that each cost one."""

    def __init__(self, history, resources=RESOURCES, *, age=None, **spec):
        self.history = history
        self.resource, self.ceiling = history.pick(resources), history.chance.randint(2, 6)
        self.used, self.pods = 0, []
        blank = {"metadata": {"namespace": "team"}, "spec": None, "status": None}
        quota = history.twin(history.pick(history.live("ResourceQuota")), blank)
        self.quota = history.write("added", quota, {"spec": self.figure("hard", self.ceiling) | spec})
        self.publish(self.figure("hard", self.ceiling) | self.figure("used", 0))
        history.wait(age or history.beyond(LAG))

    def figure(self, part, amount):
        return {part: {self.resource: str(amount)}}

    def publish(self, status):
        self.quota = self.history.write("modified", self.quota, {"status": status})

    def book(self, used):
        self.used = used
        self.publish(self.figure("used", used))

    def admit(self, count=1, *, charged=True, **spec):
        for _ in range(count):
            if charged:
                self.book(self.used + 1)
            self.pods.append(
                self.history.write("added", self.history.new_pod("team", **UNIT), {"spec": spec})
            )

    def lower(self):
        self.quota = self.history.write(
            "modified", self.quota, {"spec": self.figure("hard", self.ceiling - 1)}
        )


@mutator("quota")
def a_recorded_quota_is_overshot(history):
    quota = history.pick(one for one in history.live("ResourceQuota") if one["spec"].keys() == {"hard"})
    hard = quota["spec"]["hard"]
    ceiling = hard[history.pick(one for one in RESOURCES if hard.get(one, "").isdecimal())]
    history.wait(history.beyond(LAG))
    for _ in range(int(ceiling) + 1):
        history.write("added", history.new_pod(namespace_of(quota), **UNIT))


@mutator("quota", with_a_charge=(BROKEN, {}), without_a_charge=(BROKEN, {"charged": False}))
def one_pod_too_many_is_admitted(history, charged=True):
    team = Team(history)
    team.admit(team.ceiling)
    team.admit(charged=charged)


@mutator("quota", ALLOWED)
def the_ceiling_is_met_exactly(history):
    team = Team(history)
    team.admit(team.ceiling)


@mutator("quota")
def the_status_has_another_ceiling(history):
    team = Team(history)
    team.publish(
        history.pick([team.figure("hard", team.ceiling + 1), team.figure("hard", "1T"), {"hard": None}])
    )
    team.admit(team.ceiling + 1)


@mutator("quota")
def a_pod_costs_more_than_its_containers(history):
    team = Team(history, ["cpu", "requests.cpu"])
    team.admit(team.ceiling - 1)
    sidecar = {"name": "side", "restartPolicy": "Always", "resources": {"requests": {"cpu": "1m"}}}
    init = {"name": "init", "resources": {"requests": {"cpu": "1001m"}}}
    extras = [{"initContainers": [sidecar]}, {"initContainers": [init]}, {"overhead": {"cpu": "1m"}}]
    team.admit(**history.pick([*extras, {"resources": {"requests": {"cpu": "1001m"}}}]))


@mutator("quota")
def a_scoped_quota_is_overshot(history):
    named = {"scopeName": "PriorityClass", "operator": "Exists"}
    scopes = [{"scopes": [one]} for one in ("NotBestEffort", "Terminating")]
    team = Team(history, **history.pick([*scopes, {"scopeSelector": {"matchExpressions": [named]}}]))
    team.admit(team.ceiling + 1, activeDeadlineSeconds=60)


def sized(cpu):
    return [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]


@mutator("quota")
def a_resize_passes_the_ceiling(history):
    team = Team(history, ["cpu", "requests.cpu"])
    team.admit(team.ceiling)
    history.write("modified", team.pods[0], {"spec": {"containers": sized("1001m")}})


@mutator("quota", before_it_is_made=(BROKEN, {"holds": "1"}), once_it_is_made=(ALLOWED, {"holds": "0"}))
def room_from_a_shrinking_pod_is_used(history, holds):
    team = Team(history, ["cpu", "requests.cpu"])
    team.admit(team.ceiling)
    shrinking = {"spec": {"containers": sized("0")}, "status": {"containerStatuses": sized(holds)}}
    history.write("modified", team.pods[0], shrinking)
    team.admit(charged=False)


@mutator("quota", within_its_grace=(BROKEN, {}), after_its_grace=(ALLOWED, {"stuck": True}))
def a_terminating_pod_is_released(history, stuck=False):
    team = Team(history, ["pods", "cpu"])
    team.admit(team.ceiling)
    history.write(
        "modified", team.pods[0], {"metadata": {"deletionTimestamp": "x", "deletionGracePeriodSeconds": 9}}
    )
    history.wait(history.beyond(9 - IN_FLIGHT) if stuck else history.inside(9 - IN_FLIGHT))
    team.admit(charged=False)


@mutator(
    "quota",
    when_old=(BROKEN, {}),
    when_young=(HIDDEN, {"young": True}),
    when_young_and_seen_in_use=(BROKEN, {"young": True, "used": 1}),
)
def a_new_quota_is_ignored(history, young=False, used=0):
    team = Team(history, age=history.inside(LAG - 0.01) if young else None)
    team.admit(used)
    team.admit(team.ceiling + 1, charged=False)


@mutator(
    "quota",
    that_is_in_the_status=(BROKEN, {"published": True}),
    of_a_moment_before=(ALLOWED, {"lagging": True}),
    that_never_reaches_the_status=(HIDDEN, {}),
)
def a_lowered_ceiling_is_ignored(history, published=False, lagging=False):
    team = Team(history)
    team.admit(team.ceiling - 1)
    team.lower()
    if published:
        team.publish(team.figure("hard", team.ceiling - 1))
    edge = IN_FLIGHT if published else LAG + IN_FLIGHT
    history.wait(history.inside(edge) if lagging else history.beyond(edge))
    team.admit()


@mutator("quota", past_an_old_pod=(BROKEN, {"settled": True}), with_no_cause=(HIDDEN, {}))
def the_usage_keeps_resetting(history, settled=False):
    team = Team(history)
    team.admit()
    history.wait(history.beyond(LAG) if settled else 0.1)
    for _ in range(team.ceiling * history.pick([1, 4])):
        team.book(0)
        team.admit()


@mutator(
    "quota",
    newer_than_its_cause=(ALLOWED, {}),
    older_than_its_cause=(HIDDEN, {"seen": True}),
    older_than_any_lag=(BROKEN, {"settled": True}),
    and_two_take_its_place=(BROKEN, {"newcomers": 2}),
    and_its_successor_is_not_charged=(BROKEN, {"charged": False}),
)
def a_recount_misses_a_pod(history, seen=False, settled=False, newcomers=1, charged=True):
    team = Team(history)
    team.admit(team.ceiling - 1 + seen)
    history.write("deleted", team.pods[0])
    team.admit(not seen)
    history.wait(history.beyond(LAG) if settled else history.inside(LAG - 0.1))
    require(team.used == team.ceiling)
    team.book(team.ceiling - 2)
    team.admit()
    team.admit(newcomers, charged=charged)
