from collections.abc import Iterator
from contextlib import AbstractContextManager

from harness.cluster import Cluster
from harness.errors import HarnessError
from harness.faults.fault import Fault, Targets, confirm, injected
from harness.faults.reach import Reach
from harness.history import Record, State
from harness.kube.builders import Quantities
from harness.kube.objects import Json, dig, name_of, namespace_of
from harness.kube.quantity import parse_amounts, parse_quantity
from harness.undo import Patch


class ShrinkingQuota(Fault):
    name = "shrinking_quota"
    mix, _order = "lesser", 2

    def inject(self, cluster: Cluster, quota: Json, *, to: Quantities) -> Iterator[None]:
        """Lower some of a quota's ceilings. The block begins once admission goes by the new ones."""
        before = cluster.api.refresh(quota)["spec"].get("hard", {})
        for resource, amount in to.items():
            if resource not in before or parse_quantity(amount) >= parse_quantity(before[resource]):
                raise HarnessError(
                    f"{resource}={amount} would not shrink the quota {name_of(quota)}, "
                    f"whose ceiling for it is {before.get(resource, 'not set')}"
                )

        def unpublished() -> str | None:
            seen = cluster.api.refresh(quota)
            behind = dig(seen, "status", "hard") != seen["spec"]["hard"]
            return "the quota controller has not published the ceiling" if behind else None

        restore = {"spec": {"hard": {resource: before[resource] for resource in to}}}
        undo = [Patch("ResourceQuota", name_of(quota), restore, namespace_of(quota))]

        def binds(state: State) -> bool:
            return _is_full(state, quota, to) or any(map(_expects_refusal, meanwhile.advance()))

        reach = Reach(binds, "usage stayed well under the lower ceiling, and nothing was refused")
        with (
            cluster.recorder.follow() as meanwhile,
            injected(cluster, "shrinking quota", name_of(quota), undo=undo, healed=unpublished, _reach=reach),
        ):
            cluster.api.patch(
                quota, {"spec": {"hard": {resource: str(amount) for resource, amount in to.items()}}}
            )
            confirm(cluster, unpublished)
            yield

    def aim(self, at: Targets) -> AbstractContextManager[None]:
        hard = parse_amounts(at.quota["spec"]["hard"])
        halves = {resource: str(amount // 2) for resource, amount in hard.items() if amount >= 1}
        return self(at.cluster, at.quota, to=halves)


def _is_full(state: State, quota: Json, ceilings: Quantities) -> bool:
    """There is no room for one more pod like those that are there, or a controller has been refused."""
    used = parse_amounts(dig(state.current(quota), "status", "used"))
    pods = len(state.all("Pod", namespace_of(quota))) or 1
    for resource, ceiling in parse_amounts(ceilings).items():
        amount = used.get(resource, 0)
        if amount and amount + amount / pods > ceiling:
            return True
    refusal = f"exceeded quota: {name_of(quota)},"
    return any(refusal in event.get("message", "") for event in state.all("Event", namespace_of(quota)))


def _expects_refusal(record: Record) -> bool:
    """No watch shows a request of the test's own that was refused, but its step does."""
    return record.kind == "step" and record.body["title"].startswith("refusal 403")


shrinking_quota = ShrinkingQuota()
