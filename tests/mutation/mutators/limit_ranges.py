from harness.kube.objects import namespace_of
from tests.mutation.mutant import ALLOWED, BROKEN, HIDDEN, IN_FLIGHT, LAG, mutator, require

LOOKUP = 30  # seconds for which admission may remember a range
FILLED = "kubernetes.io/limit-ranger"
BOUNDS = {  # for a pod that requests 200m and is limited to 600m: the bound that it just meets, and a way out
    "min": (200, 1),
    "max": (600, -1),
    "maxLimitRequestRatio": (3000, -1),
}


def only_range(history):
    ranges = history.live("LimitRange")
    require(len(ranges) == 1 and not history.live("MutatingWebhookConfiguration"))
    return ranges[0]


def limits(**entry):
    return {"spec": {"limits": [{"type": "Container"} | entry]}}


def sized(history, limit_range):
    return history.new_pod(namespace_of(limit_range), requests={"cpu": "200m"}, limits={"cpu": "600m"})


def defaulted(history, limit_range, amount):
    pod = history.new_pod(namespace_of(limit_range), requests={"cpu": amount} if amount else {})
    pod["metadata"]["annotations"] = {FILLED: "LimitRanger plugin set: cpu request for container main"}
    return pod


@mutator(
    "limit ranges",
    **{
        f"{rule} of a {per}": (BROKEN, {"rule": rule, "per": per})
        for rule in BOUNDS
        for per in ("Container", "Pod")
    },
    just_after_an_edit=(HIDDEN, {"rule": "max", "young": True}),
    not_at_all=(ALLOWED, {"rule": "max", "by": [0]}),
)
def a_pod_passes_the_bound(history, rule, per="Container", young=False, by=(1, 150)):
    limit_range, (bound, way) = only_range(history), BOUNDS[rule]
    history.write(
        "modified", limit_range, limits(type=per, **{rule: {"cpu": f"{bound + way * history.pick(by)}m"}})
    )
    history.write(
        "added", sized(history, limit_range), after=history.inside(LAG) if young else history.beyond(LAG)
    )


@mutator("limit ranges")
def an_init_container_passes_the_maximum(history):
    limit_range = history.write("modified", only_range(history), limits(max={"cpu": "600m"}))
    init = {"name": "init", "resources": {"requests": {"cpu": "1m"}, "limits": {"cpu": "601m"}}}
    history.write(
        "added", sized(history, limit_range), {"spec": {"initContainers": [init]}}, after=history.beyond(LAG)
    )


@mutator("limit ranges", when_old=(BROKEN, {}), when_young=(HIDDEN, {"young": True}))
def a_new_range_is_ignored(history, young=False):
    new = history.twin(only_range(history), {"metadata": {"namespace": "new"}})
    history.write("added", new, history.pick([limits(max={"cpu": "6m"}), limits(default={"memory": "1Mi"})]))
    history.write("added", sized(history, new), after=history.inside(LAG) if young else history.beyond(LAG))


@mutator("limit ranges")
def a_recorded_pod_lacks_its_defaults(history):
    only_range(history)
    pods = (one for one in history.of("Pod") if FILLED in one.body["metadata"].get("annotations", ()))
    record = history.pick(one for one in pods if one.type == "added")
    pod = history.pause_before(record, history.beyond(LAG)).body
    history.change(pod, {"spec": {"containers": [{"name": "main"}], "initContainers": None}})


@mutator(
    "limit ranges",
    just_after_an_edit=(ALLOWED, {"between": (0, LAG + IN_FLIGHT - 0.02)}),
    well_after_an_edit=(HIDDEN, {"between": (LAG + IN_FLIGHT + 0.02, LOOKUP + LAG - 0.02)}),
    long_after_an_edit=(BROKEN, {"between": (LOOKUP + LAG + 0.02, 2 * LOOKUP)}),
)
def a_pod_gets_the_former_default(history, between):
    limit_range = history.write("modified", only_range(history), limits(defaultRequest={"cpu": "70m"}))
    history.write("modified", limit_range, limits(defaultRequest={"cpu": "80m"}), after=2 * LAG)
    age = history.pick([*between, history.chance.uniform(*between)])
    history.write("added", defaulted(history, limit_range, "70m"), after=age)


@mutator(
    "limit ranges",
    with_no_webhook=(BROKEN, {}),
    where_webhooks_are_hidden=(HIDDEN, {"hidden": True}),
    under_a_webhook=(ALLOWED, {"rewriter": "MutatingWebhookConfiguration"}),
    under_a_policy=(ALLOWED, {"rewriter": "MutatingAdmissionPolicyBinding"}),
)
def a_default_is_rewritten(history, hidden=False, rewriter=None):
    limit_range = history.write("modified", only_range(history), limits(defaultRequest={"cpu": "70m"}))
    if hidden:
        history.note("unrecorded", {"kind": "MutatingWebhookConfiguration", "reason": "forbidden"})
    if rewriter:
        history.from_the_start(history.twin({"kind": rewriter, "metadata": {}}))
    history.write(
        "added", defaulted(history, limit_range, history.pick(["71m", None])), after=history.beyond(LAG)
    )
