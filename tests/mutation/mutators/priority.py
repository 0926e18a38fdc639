from tests.mutation.mutant import ALLOWED, BROKEN, HIDDEN, IN_FLIGHT, LAG, mutator, require

NO_CLASS = {"spec": {"priorityClassName": None}}


def admitted(history, where=bool):
    return history.pick(one for one in history.of("Pod") if one.type == "added" and where(one.body["spec"]))


def has_class(spec):
    return "priorityClassName" in spec


@mutator("priority")
def a_pod_has_another_value_than_its_class(history):
    pod = admitted(history, has_class).body
    history.change(pod, {"spec": {"priority": pod["spec"]["priority"] + history.pick([-1, 1, 1000])}})


@mutator("priority")
def a_pod_has_another_policy_than_its_class(history):
    pod = admitted(history, lambda spec: spec["preemptionPolicy"] != "Never").body
    history.change(pod, {"spec": {"preemptionPolicy": "Never"}})


@mutator("priority")
def a_pod_has_no_priority(history):
    history.change(admitted(history).body, {"spec": {"priority": None}})


@mutator("priority")
def a_pod_of_no_class_has_a_priority(history):
    history.change(admitted(history, lambda spec: spec["priority"]).body, NO_CLASS)


@mutator("priority")
def a_pod_names_a_class_that_never_was(history):
    pod = history.pause_before(admitted(history), history.beyond(LAG)).body
    history.change(pod, {"spec": {"priorityClassName": "unheard-of"}})


@mutator("priority", long_after=(BROKEN, {}), just_after=(ALLOWED, {"lagging": True}))
def a_deleted_class_serves(history, lagging=False):
    pod = history.new_pod()
    history.write("deleted", history.first("PriorityClass", pod["spec"]["priorityClassName"]).body)
    history.write("added", pod, after=history.inside(LAG) if lagging else history.beyond(LAG))


@mutator(
    "priority",
    when_old=(BROKEN, {}),
    when_young=(HIDDEN, {"young": True}),
    when_young_and_seen_in_use=(BROKEN, {"young": True, "used": True}),
)
def a_global_default_is_not_applied(history, young=False, used=False):
    classes = history.live("PriorityClass")
    require(not any(one.get("globalDefault") for one in classes))
    default = history.write("added", history.twin(history.pick(classes), {"globalDefault": True}))
    age = history.inside(LAG) if young else history.beyond(LAG)
    if used:
        got = {"priorityClassName": default["metadata"]["name"], "priority": default["value"]}
        got["preemptionPolicy"] = default["preemptionPolicy"]
        history.write("added", history.new_pod(), {"spec": got})
        age = history.chance.uniform(IN_FLIGHT + 0.02, LAG - 0.1)
    history.write("added", history.new_pod(), NO_CLASS, after=age)
