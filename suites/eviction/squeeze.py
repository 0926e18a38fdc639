"""A node that a test takes over an eviction threshold.

The kubelet's trigger is fresh, but it ranks pods by figures that may be seconds old. So the pods under test
start first and hold a steady amount. Once the kubelet's figures agree, a critical pod, which cannot be a
victim, takes what is left.
"""

from harness import Condition, Inconclusive, SetupFailed, pod, that
from harness.cluster.kubelet import poll
from harness.cluster.pressure import PASS_SECONDS, SHORTAGES, action_to_consume, levels_of, wait_for_relief
from harness.expect.condition import Observation
from harness.expect.failure import ExpectationFailed
from harness.kube.objects import name_of, revision_of, uid_of
from harness.kube.pods import effective_resources, is_finished, priority_of
from harness.kube.quantity import parse_quantity
from harness.terminal import table

from .observations import bound, eviction_events, killed_by_kernel, under_pressure, with_volume
from .settings import expected_threshold

CRITICAL = "system-cluster-critical"
_SETTLE_SECONDS = 60


class Squeeze:
    def __init__(self, cluster, namespace, expect, kubelet, resource):
        self.node = cluster.api.get("Node", kubelet.node)
        self.kubelet = kubelet
        self.resource = resource
        self._shortage = SHORTAGES[resource]
        self._recorder = cluster.recorder
        self._running = cluster.running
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

        with self._recorder.step(f"wait for the kubelet to measure {', '.join(map(name_of, pods))}"):
            usage = poll(
                self.kubelet.sample, until=lambda usage: not unmeasured(usage), within=_SETTLE_SECONDS
            )
            self._recorder.note("usage", usage.note())
            if names := unmeasured(usage):
                raise Inconclusive(f"the kubelet never saw {names[0]} use the {self.resource} that it should")
        self._pods += pods

    def run_short(self, *, until_gone=(), by=None, soft=False):
        """Cross the threshold so far that these pods must all go; with none named, for good."""
        self._soft = soft
        with self._recorder.step(f"run {self.kubelet.node} short of {self.resource}"):
            headroom, threshold = self.headroom(self.kubelet.fresh_sample())
            if headroom <= 0:
                raise SetupFailed(f"{self.kubelet.node} is too small: it is short of {self.resource} already")
            if until_gone:
                sizes = [self._used[name_of(victim)] for victim in until_gone]
                by = sum(sizes) - sizes[-1] // 2
            elif by is None:
                by = sum(self._used.values()) + threshold // (8 if soft else 4)
            action = action_to_consume(self.kubelet, self.resource, headroom + by)
            # A volume goes with its pod, but a writable layer may wait a minute for the kubelet's collector.
            driver = with_volume(pod("driver", priority=CRITICAL, does=[action]))
            self.driver = self._namespace.create(bound(driver, self.node))
            if not poll(self._pressure_came, until=bool, within=_SETTLE_SECONDS):
                self._doubt_kernel()
                raise Inconclusive(f"{self.kubelet.node} never ran short of {self.resource}")
        return self.driver

    def headroom(self, usage):
        """How far the node is from its nearest threshold, and that threshold."""
        gaps = []
        for name, level in levels_of(usage, self.resource).items():
            available = level.available
            if name == "allocatableMemory":  # the kubelet is slow to look again at a cgroup that was idle
                available = level.capacity - sum(one.get("memory", 0) for one in usage.pods.values())
            threshold = level.soft if self._soft and level.soft else expected_threshold(name, level)
            gaps.append((available - threshold, threshold))
        return min(gaps)

    def expect(self, condition, *, after=0):
        """`expect.eventually`, except that the kubelet is blamed only for pressure that it really had."""
        __tracebackhide__ = True
        levels = levels_of(self._sample(), self.resource).values()
        watched = any(level.threshold for level in levels)
        try:
            return self._expect.eventually(condition, within=after + PASS_SECONDS * (4.5 if watched else 1.5))
        except AssertionError as error:
            self._doubt_kernel()
            if condition.observe(self._recorder.state()).impossible:
                raise
            headroom, threshold = self.headroom(self._sample())
            if headroom >= 0:
                raise Inconclusive(
                    f"the shortage ended too soon to tell whether {condition.expected}"
                ) from None
            text = self._shortage.text
            error.add_note(
                f"{self.kubelet.node} has {text(threshold + headroom)} of {self.resource} left, under "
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
            state = self._recorder.state()
            saw = f"{order.observe(state).saw}, at +{state.at:.1f}s on {self.kubelet.node}"
            notes = getattr(error, "__notes__", [])
            raise ExpectationFailed(order.expected, saw, [*self._ranking(), *notes]) from None

    def expect_pressure_was_reported(self):
        """The condition may have come and gone by now."""
        __tracebackhide__ = True
        condition = under_pressure(self.node, self.resource)

        def seen():
            with self._recorder.follow(from_start=True) as cursor:
                assert any(condition.observe(cursor.state).holds for _ in cursor.advance()), "it never did"

        self._expect.retrying(f"{self.kubelet.node} has reported {self._shortage.condition}", seen)

    def expect_new_event(self, reason, message):
        """The history begins with the events of earlier tests, which must not count."""
        __tracebackhide__ = True

        def is_new(one):
            return one["message"].endswith(message) and revision_of(one) > revision_of(self.driver)

        expected = f'{self.kubelet.node} has a new event {reason} "{message}"'
        self._expect.eventually(
            that(expected, lambda state: any(map(is_new, state.events(self.node, reason))))
        )

    def restart_kubelet(self):
        with self._recorder.step(f"restart the kubelet of {self.kubelet.node}"):
            self._running.set_kubelet(self.kubelet.node, running=False)
            self._running.set_kubelet(self.kubelet.node, running=True)
            wait_for_relief(self.kubelet)

    def _sample(self):
        return poll(self.kubelet.sample, until=bool, within=_SETTLE_SECONDS)

    def _pressure_came(self):
        state = self._recorder.state()
        if (
            eviction_events(state, self.driver)
            or under_pressure(self.node, self.resource).observe(state).holds
        ):
            return True
        return self.headroom(self._sample())[0] < 0

    def _doubt_kernel(self):
        pods = self._recorder.state().all("Pod", self._namespace.name)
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
            excess = self._used[name_of(one)] - effective_resources(one["spec"]).get(starved, 0)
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
