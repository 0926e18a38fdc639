"""A node that a test takes over an eviction threshold.

The kubelet's trigger is fresh, but it ranks pods by figures that may be seconds old. So the pods under test
start first and hold a steady amount. Once the kubelet's figures agree, a critical pod, which cannot be a
victim, takes what is left.
"""

from harness import Condition, Inconclusive, Observation, SetupFailed, faults, parse_quantity, pod, that
from suites.failures import mismatch, table
from suites.objects import is_finished, name_of, priority_of, requested, revision_of, uid_of, with_volume

from .observations import bound, eviction_events, killed_by_kernel, relieved, under_pressure
from .settings import PASS_SECONDS, SHORTAGES, expected_threshold

CRITICAL = "system-cluster-critical"


class NodePressure:
    def __init__(self, cluster, namespace, expect, node, resource):
        self.node = node
        self.name = name_of(node)
        self.kubelet = cluster.kubelet(node)
        self.resource = resource
        self._shortage = SHORTAGES[resource]
        self._cluster = cluster
        self._namespace = namespace
        self._expect = expect
        self._planned = {}  # by pod name, the amount that it is to use
        self._used = {}  # and the amount that the kubelet says it does
        self._pods = []
        self._soft = False

    def hog(self, name, *, uses, does=(), **options):
        """The manifest of a pod that takes this much of the resource and keeps it."""
        self._planned[name] = int(parse_quantity(uses))
        return pod(name, does=[self._shortage.consume(self._planned[name]), *does], **options)

    def start(self, *manifests):
        """Run the pods on the node, and wait until the kubelet has measured each at its full size."""
        pods = self._namespace.start_all(*(bound(manifest, self.node) for manifest in manifests))
        self.measure(*pods)
        return pods

    def measure(self, *pods):
        def unmeasured(usage):
            figures = {one["name"]: one.get(self.resource, 0) for one in usage.pods.values()}
            self._used |= {name: figures.get(name, 0) for name in map(name_of, pods)}
            return [name for name in map(name_of, pods) if self._used[name] < self._planned.get(name, 1)]

        with self._cluster.step(f"wait for the kubelet to measure {', '.join(map(name_of, pods))}"):
            usage = self.kubelet.usage(until=lambda usage: not unmeasured(usage))
            if names := unmeasured(usage):
                raise Inconclusive(f"the kubelet never saw {names[0]} use the {self.resource} that it should")
        self._pods += pods

    def run_short(self, *, until_gone=(), by=None, soft=False):
        """Cross the threshold so far that these pods must all go; with none named, for good."""
        self._soft = soft
        with self._cluster.step(f"run {self.name} short of {self.resource}"):
            headroom, threshold = self.headroom(self.kubelet.usage(fresh=True))
            if headroom <= 0:
                raise SetupFailed(f"{self.name} is too small: it is short of {self.resource} already")
            if until_gone:
                sizes = [self._used[name_of(victim)] for victim in until_gone]
                by = sum(sizes) - sizes[-1] // 2
            elif by is None:
                by = sum(self._used.values()) + threshold // (8 if soft else 4)
            action = self.kubelet.consume(self.resource, headroom + by)
            # A volume goes with its pod, but a writable layer may wait a minute for the kubelet's collector.
            driver = with_volume(pod("driver", priority=CRITICAL, does=[action]))
            self.driver = self._namespace.create(bound(driver, self.node))
            if not self._await_pressure():
                self._doubt_kernel()
                raise Inconclusive(f"{self.name} never ran short of {self.resource}")
        return self.driver

    def headroom(self, usage):
        """How far the node is from its nearest threshold, and that threshold."""
        gaps = []
        for name, level in self._levels(usage).items():
            available = level.available
            if name == "allocatableMemory":  # the kubelet is slow to look again at a cgroup that was idle
                available = level.capacity - sum(one.get("memory", 0) for one in usage.pods.values())
            threshold = level.soft if self._soft and level.soft else expected_threshold(name, level)
            gaps.append((available - threshold, threshold))
        return min(gaps)

    def expect(self, condition, *, after=0):
        """`expect.eventually`, except that the kubelet is blamed only for pressure that it really had."""
        __tracebackhide__ = True
        levels = self._levels(self.kubelet.usage()).values()
        watched = any(level.threshold for level in levels)
        try:
            return self._expect.eventually(condition, within=after + PASS_SECONDS * (4.5 if watched else 1.5))
        except AssertionError as error:
            self._doubt_kernel()
            if condition.observe(self._cluster.state()).impossible:
                raise
            headroom, threshold = self.headroom(self.kubelet.usage())
            if headroom >= 0:
                raise Inconclusive(
                    f"the shortage ended too soon to tell whether {condition.expected}"
                ) from None
            text = self._shortage.text
            error.add_note(
                f"{self.name} has {text(threshold + headroom)} of {self.resource} left, under "
                f"{text(threshold)}{'' if watched else '; its kubelet has no hard threshold for that'}"
            )
            raise

    def expect_evictions(self, *victims):
        """These pods are the first to be evicted, in this order, and for want of this resource."""
        __tracebackhide__ = True
        order = _evicted_in_order(victims, f"The node was low on resource: {self._shortage.starved}.")
        try:
            return self.expect(order)
        except AssertionError as error:
            state = self._cluster.state()
            saw = f"{order.observe(state).saw}, at +{state.at:.1f}s on {self.name}"
            notes = getattr(error, "__notes__", [])
            raise mismatch(order.expected, saw, [*self._ranking(), *notes]) from None

    def expect_pressure_was_reported(self):
        """The condition may have come and gone by now."""
        __tracebackhide__ = True
        reported = under_pressure(self.node, self.resource)
        self._expect.in_order(relieved(self.node, self.resource), reported, within=PASS_SECONDS)

    def expect_new_event(self, reason, message):
        """The history begins with the events of earlier tests, which must not count."""
        __tracebackhide__ = True

        def is_new(one):
            return one["message"].endswith(message) and revision_of(one) > revision_of(self.driver)

        expected = f'{self.name} has a new event {reason} "{message}"'
        self._expect.eventually(
            that(expected, lambda state: any(map(is_new, state.events(self.node, reason))))
        )

    def restart_kubelet(self):
        with faults.kubelet_restart(self._cluster, self.node):
            pass
        self.kubelet.wait_until_healthy()

    def _levels(self, usage):
        """The signals that a pod moves by consuming the resource: two for memory, one for the others."""
        names = ("memory", "allocatableMemory") if self.resource == "memory" else (self.resource,)
        return {name: usage.levels[name] for name in names if name in usage.levels}

    def _await_pressure(self):
        came = False

        def has_come(usage):
            nonlocal came
            state = self._cluster.state()
            reported = under_pressure(self.node, self.resource).observe(state).holds
            came = reported or eviction_events(state, self.driver) or self.headroom(usage)[0] < 0
            return came

        self.kubelet.usage(until=has_come)
        return came

    def _doubt_kernel(self):
        pods = self._cluster.state().all("Pod", self._namespace.name)
        if killed := [name_of(one) for one in pods if killed_by_kernel(one)]:
            raise Inconclusive(
                f"the kernel killed {', '.join(killed)} before the kubelet had decided"
            ) from None

    def _ranking(self):
        starved, text = self._shortage.starved, self._shortage.text
        if self.resource in ("inodes", "pids"):
            counts = [(name_of(one), priority_of(one), self._used[name_of(one)]) for one in self._pods]
            return table([("pod", "priority", starved), *counts])
        rows = [("pod", "over request", "priority", "excess")]
        for one in self._pods:
            excess = self._used[name_of(one)] - requested(one, starved)
            rows.append((name_of(one), "yes" if excess > 0 else "no", priority_of(one), text(excess)))
        return table(rows)


def _evicted_in_order(victims, cause):
    def observe(state):
        events = eviction_events(state, victims[0])[: len(victims)]
        names = [one["involvedObject"]["name"] for one in events]
        saw = f"{names[0]} first" if len(names) == 1 else ", then ".join(names) or "no eviction"
        for one, victim in zip(events, victims, strict=False):
            if one["involvedObject"]["uid"] != uid_of(victim):
                return Observation(False, saw, impossible=True)
            if cause not in one["message"]:
                return Observation(False, f"{saw} ({one['message'].strip()})", impossible=True)
        ended = all(is_finished(state.last_seen(victim)) for victim in victims)
        return Observation(len(events) == len(victims) and ended, saw)

    expected = ", then ".join(map(name_of, victims)) if victims[1:] else f"{name_of(victims[0])} first"
    return Condition(expected, observe, victims)
