from collections.abc import Iterator
from contextlib import AbstractContextManager

from harness.cluster import Cluster
from harness.errors import HarnessError
from harness.faults.fault import Fault, Targets, confirm, injected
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
        with injected(cluster, "shrinking quota", name_of(quota), undo=undo, healed=unpublished):
            cluster.api.patch(
                quota, {"spec": {"hard": {resource: str(amount) for resource, amount in to.items()}}}
            )
            confirm(cluster, unpublished)
            yield

    def aim(self, at: Targets) -> AbstractContextManager[None]:
        hard = parse_amounts(at.quota["spec"]["hard"])
        halves = {resource: str(amount // 2) for resource, amount in hard.items() if amount >= 1}
        return self(at.cluster, at.quota, to=halves)


shrinking_quota = ShrinkingQuota()
