"""Building layouts on a real cluster. Each has resources of its own, so several can share the nodes."""

import itertools
import time
from collections.abc import Sequence

from harness import budget, pod, that
from suites.generated.layouts import PREEMPTOR, Layout
from suites.generated.trial import Trial
from suites.objects import condition_of, dig, disruption_of, name_of, node_of


class LayoutRunner:
    def __init__(self, cluster, namespace, expect):
        self.nodes = cluster.workers()
        self._cluster = cluster
        self._namespace = namespace
        self._expect = expect
        self._numbers = itertools.count(1)
        self._created = []

    def run(self, layouts: Sequence[Layout]) -> list[Trial]:
        named = {f"l{next(self._numbers)}": layout for layout in layouts}
        self._give_capacity(named)
        tenants = self._start_tenants(named, late=False)
        time.sleep(1 - time.time() % 1)  # start times are in whole seconds
        tenants |= self._start_tenants(named, late=True)
        budgets = self._start_budgets(named)
        # A round trip through the scheduler, which has then had its turn to read all of the above.
        sentinel = self._namespace.start(pod(f"sentinel-{next(self._numbers)}"))

        preemptors = {
            prefix: self._namespace.create(self._pod(prefix, "urgent", PREEMPTOR, layout.demand))
            for prefix, layout in named.items()
        }
        decided = that(
            "the scheduler places or turns down each preemptor",
            lambda state: all(_is_decided(state.current(one)) for one in preemptors.values()),
            *preemptors.values(),
        )
        self._expect.eventually(decided)
        state = self._expect.now(that("the history has caught up", lambda _: True))
        self._created = [*tenants.values(), *preemptors.values(), *budgets, sentinel]
        return [
            self._trial(prefix, layout, tenants, preemptors[prefix], state)
            for prefix, layout in named.items()
        ]

    def clear(self):
        """Make way for another run."""
        for obj in self._created:
            self._cluster.api.delete(obj, missing_ok=True)

    def _trial(self, prefix, layout, tenants, preemptor, state):
        pods = {one.name: tenants[prefix, one.name] for one in layout.tenants}
        names = [name_of(node) for node in self.nodes]
        return Trial(
            layout,
            node_names=names,
            started={name: dig(one, "status", "startTime") for name, one in pods.items()},
            node=node_of(state.last_seen(preemptor)),
            victims=frozenset(name for name, one in pods.items() if disruption_of(state.last_seen(one))),
        )

    def _resources(self, prefix, sizes):
        return {
            f"kube-harness.test/{self._cluster.unique(prefix + axis)}": str(size)
            for axis, size in zip("xy", sizes, strict=True)
        }

    def _give_capacity(self, named):
        for index, node in enumerate(self.nodes):
            capacity = {}
            for prefix, layout in named.items():
                if index < len(layout.spare):
                    capacity |= self._resources(prefix, layout.capacity(index))
            if capacity:
                self._cluster.patch_node(node, _status(capacity), subresource="status")

    def _pod(self, prefix, name, priority, sizes, **options):
        amounts = {resource: size for resource, size in self._resources(prefix, sizes).items() if size != "0"}
        return pod(f"{prefix}-{name}", priority=priority, requests=amounts, limits=amounts, **options)

    def _start_tenants(self, named, *, late):
        manifests = {
            (prefix, one.name): self._pod(
                prefix,
                one.name,
                one.priority,
                one.size,
                on=self.nodes[one.node],
                labels={f"{prefix}-{name}": "guarded" for name in one.budgets},
            )
            for prefix, layout in named.items()
            for one in layout.tenants
            if one.late == late
        }
        return dict(zip(manifests, self._namespace.start_all(*manifests.values()), strict=True))

    def _start_budgets(self, named):
        def manifest(label, keep):
            over = {"kind": "Pod", "metadata": {"name": label, "labels": {label: "guarded"}}}
            return budget(over, min_available=keep)

        return self._namespace.start_all(
            *(
                manifest(f"{prefix}-{name}", pods - allowed)
                for prefix, layout in named.items()
                for name, pods, allowed in layout.budgets()
            )
        )


def _status(amounts):
    return {"status": {"capacity": amounts, "allocatable": amounts}}


def _is_decided(preemptor):
    if not preemptor:
        return False
    turned_down = condition_of(preemptor, "PodScheduled").get("reason") == "Unschedulable"
    return bool(node_of(preemptor)) or (turned_down and not dig(preemptor, "status", "nominatedNodeName"))
