"""The reach of a scenario: who is played, and who is ballast.

A workload is ballast only if no step names it, nothing ties it to another, and one that is like it is played.
Its pool of nodes must also pass one of two tests, or the whole pool is played:

- Its pods never move, and where they start is known. The played pods then meet what they would have met.
- Every pod finds a node wherever the others are, and no finding depends on which.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from harness.kube.nodes import CORDON_TAINT, UNREACHABLE_TAINT, zone_of
from harness.kube.objects import Ref, dig
from harness.model.budgets import desired_healthy
from harness.model.node_filters import tolerates
from harness.model.quota import is_about_pods
from harness.rehearse.inputs import mutating
from harness.rehearse.inputs.adaptation import WEBHOOKS
from harness.rehearse.inputs.manifest import WORKLOADS, Manifest
from harness.rehearse.reach.fleet import Fleet, Workload, tied_to
from harness.rehearse.reach.likeness import is_plain, likeness
from harness.rehearse.reach.placing import family, is_predictable
from harness.rehearse.reach.room import Room
from harness.rehearse.reach.script import Doings
from harness.rehearse.simulation.ballast import Ballast, Load, TooNarrow
from harness.rehearse.steps.step import EACH, Sweep

_BUDGET, _AUTOSCALER = "PodDisruptionBudget", "HorizontalPodAutoscaler"
_FELT_EVERYWHERE = ("Node", "RuntimeClass", "StorageClass", "PersistentVolume", *WEBHOOKS)
_POLICIES = ("ValidatingAdmissionPolicy", mutating.POLICY)
_OUT_OF_SERVICE = (CORDON_TAINT, UNREACHABLE_TAINT | {"effect": "NoSchedule"})

Placed = Mapping[Workload, list[str]]


@dataclass
class Doubts:
    """What earlier tries have shown."""

    below: int | None = None  # pods under this priority may be preempted
    misplaced: bool = False  # the start was not as it was worked out


@dataclass
class Choice:
    ballast: Ballast
    left_out: set[Ref]
    alike: dict[Ref, list[Ref]] = field(default_factory=dict)  # by a played object, those that it stands for
    forking: Sequence[str] = ()  # the steps that say `each`

    @property
    def pods(self) -> int:
        return sum(self.ballast.replicas.values())


class Chooser:
    def __init__(
        self, fleet: Fleet, doings: Doings, most: Mapping[Ref, int], placed: Placed, doubts: Doubts
    ) -> None:
        self._fleet = fleet
        self._doings = doings
        self._placed = placed
        self._doubts = doubts
        if any(fleet.objects(kind) for kind in _POLICIES):
            raise TooNarrow("an admission policy may treat each pod differently")
        self._budgets: defaultdict[Ref, list[Manifest]] = defaultdict(list)  # by workload, every version
        self._covered: defaultdict[Ref, set[Ref]] = defaultdict(set)  # by budget
        self._autoscalers: defaultdict[Ref, list[Manifest]] = defaultdict(list)
        for home in fleet.namespaces:
            for budget in fleet.objects(_BUDGET, home):
                for ref in {each.ref for each in fleet.selected(budget.spec.get("selector"), home)}:
                    self._budgets[ref].append(budget)
                    self._covered[budget.ref].add(ref)
            for autoscaler in fleet.objects(_AUTOSCALER, home):
                target = autoscaler.spec["scaleTargetRef"]
                self._autoscalers[Ref(home, target["kind"], target["name"])].append(autoscaler)
        self._open = set(self._touched_namespaces())  # played whole
        self._touched = {each.ref for each in fleet.workloads if self._is_touched(each)}
        self._places = set(self._failing(fleet.nodes))  # the nodes or zones that fail
        self._room = Room(fleet, doings, self._touched, most)
        self._tight = {home for home in fleet.namespaces if not self._room.within_quotas(home)}

    def choose(self) -> Choice:
        shared, candidates, needs_the_start, objections = self._usable_pools()
        kinds = self._kinds(candidates)
        if not (idle := [each for _, *others in kinds for each in others]):
            raise TooNarrow(next(iter(objections), "no workload out of reach is like another"))
        played = list(dict.fromkeys(candidates).keys() - set(idle))
        starts: defaultdict[str, list[str]] = defaultdict(list)
        for each in (each for each in played if each.kind != "DaemonSet" and not self._fleet.is_running):
            for index, node in enumerate(self._placed[each]):
                starts[family(each, index)].append(node)
        expected = Counter(node for each in played for node in self._placed[each] if node in shared)
        lowest = min(each.priority for kind in kinds if kind[1:] for each in kind)
        ballast = Ballast(
            self._loads(idle, shared), dict(starts), expected if needs_the_start else None, lowest
        )
        stirs = self._doings.touched or self._doings.sweeps or self._doings.fires
        ballast.is_idle = not (stirs or needs_the_start or self._fleet.is_running)
        if self._doings.fails_last and self._doings.failing == EACH:
            ballast.failures = self._failures([twin for twin, *_ in kinds])
            ballast.twins = {twin.ref for twin, *_ in kinds}
        ballast.replicas = {twin.ref: sum(each.pods for each in others) for twin, *others in kinds}
        choice = Choice(ballast, self._left_out(idle))
        choice.forking = self._doings.forking
        for twin, *others in kinds:
            for own, *theirs in zip(*map(self._with_budgets, (twin, *others)), strict=True):
                choice.alike[own] = theirs
        return choice

    def _usable_pools(self) -> tuple[set[str], list[Workload], bool, list[str]]:
        """Their nodes and workloads, whether findings depend on where those start, and why others are not."""
        if self._fleet.is_running:
            if self._doings.sweeps:
                raise TooNarrow("a step moves every pod of a running cluster")
            return set(self._fleet.nodes), self._fleet.starting, False, []
        shared: set[str] = set()
        candidates: list[Workload] = []
        needs_the_start, objections = False, []
        by_place = bool(self._doings.nodes or self._doings.failing)
        for nodes, members in self._pools():
            doubt = next(filter(None, map(self._doubt_of_start, members)), "")
            crowding = next(filter(None, map(self._doubt_of_room, members)), "")
            if self._doings.sweeps and crowding:
                objections.append(crowding)
            elif doubt and (crowding or by_place):
                objections.append(f"{doubt}, and {crowding or 'that decides what a step hits'}")
            else:
                shared |= nodes
                candidates += [each for each in members if each in self._placed]
                needs_the_start |= bool(crowding or by_place)
        return shared, candidates, needs_the_start, objections

    def _touched_namespaces(self) -> Iterator[str]:
        fleet, touched = self._fleet, self._doings.touched
        for ref in sorted(touched):
            versions = (each for each in fleet.objects("PriorityClass") if each.ref == ref)
            if ref.kind in _FELT_EVERYWHERE or any(each.body.get("globalDefault") for each in versions):
                raise TooNarrow(f"a change to {ref} may reach any pod")
            if ref.kind not in (*WORKLOADS, _BUDGET, _AUTOSCALER):
                yield ref.name if ref.kind == "Namespace" else ref.namespace
        for configuration in (each for kind in WEBHOOKS for each in fleet.objects(kind)):
            for webhook in configuration.body.get("webhooks", ()):
                yield (home := dig(webhook, "clientConfig", "service", "namespace"))
                if any(ref.namespace == home for ref in touched):
                    raise TooNarrow(
                        f"the change may stop the webhook {webhook['name']}, which may guard any pod"
                    )

    def _is_touched(self, workload: Workload) -> bool:
        own = [each.ref for each in (*self._budgets[workload.ref], *self._autoscalers[workload.ref])]
        named = Ref("", "PriorityClass", workload.spec.get("priorityClassName", ""))
        return (
            not self._doings.touched.isdisjoint([workload.ref, named, *own])
            or workload.ref.namespace in self._open
            or (
                workload.kind != "DaemonSet"
                and not self._doings.nodes.isdisjoint(self._placed.get(workload, ()))
            )
            or workload.kind in ("Job", "Pod")  # a sync may run it anew
        )

    def _pools(self) -> Iterator[tuple[set[str], list[Workload]]]:
        """Nodes with the workloads that share them or are tied to one that does. A DaemonSet joins no two."""
        fleet = self._fleet
        movable = [each for each in fleet.workloads if each.kind != "DaemonSet"]
        reaches: defaultdict[Ref, set[frozenset[str]]] = defaultdict(set)
        for each in fleet.workloads:
            reaches[each.ref].add(each.nodes)
        links = {
            frozenset(nodes for ref in (each.ref, *tied_to(each)) for nodes in reaches[ref])
            for each in fleet.workloads
            if each.kind != "DaemonSet" or tied_to(each)
        }
        pools: list[set[str]] = []
        for link in links:
            joined = set[str]().union(*link)
            apart = [pool for pool in pools if pool.isdisjoint(joined)]
            pools = [*apart, joined.union(*(pool for pool in pools if pool not in apart))]
        for pool in sorted(filter(None, pools), key=min):
            within = {nodes for each in reaches.values() for nodes in each if not pool.isdisjoint(nodes)}
            daemons = (each for each in fleet.workloads if each.kind == "DaemonSet")
            yield pool, [each for each in (*movable, *daemons) if each.nodes in within]

    def _doubt_of_start(self, workload: Workload) -> str:
        home = workload.ref.namespace
        if self._doubts.misplaced:
            return "some pods did not start where they were expected"
        if workload.manifest.owner:
            return f"{workload.ref} is from a running cluster"
        if workload.pods and not (
            is_predictable(workload, self._fleet)
            and (len(self._placed[workload]) == workload.pods or self._room.is_hopeless(workload))
        ):
            return f"where the pods of {workload.ref} start is not known"
        if home in self._tight and not self._room.within_quotas(home, at_start=True):
            return f"a quota of Namespace {home} may refuse pods from the start"
        return ""

    def _doubt_of_room(self, workload: Workload) -> str:
        ref, doings = workload.ref, self._doings
        if any(each.ref in doings.touched for each in self._fleet.objects("LimitRange", ref.namespace)):
            return f"a changed LimitRange may alter the pods of {ref}"
        if not self._room.always_fits(workload):
            return f"the pods of {ref} may lack room"
        if doings.evicts and ref.kind != "DaemonSet" and self._depends_on_where_it_lands(workload):
            return f"how {ref} fares depends on where its pods land"
        return ""

    def _depends_on_where_it_lands(self, workload: Workload) -> bool:
        if any(tolerates(workload.spec, taint) for taint in _OUT_OF_SERVICE):
            return True
        if Sweep.DRAIN not in self._doings.sweeps or workload.kind == "Pod":
            return False
        if workload.kind in ("Job", "CronJob"):  # each eviction counts against it
            return workload.kind == "Job" or self._doings.fires > 0
        # Free room can outweigh a soft spread, so only a budget keeps the pods from leaving together.
        return not (self._is_single(workload) or self._keeps_a_pod(workload))

    def _is_single(self, workload: Workload) -> bool:
        return self._room.most[workload.ref] < 2

    def _keeps_a_pod(self, workload: Workload) -> bool:
        """Whether a budget of its own stops a drain from taking all its pods at once."""
        ref, doings = workload.ref, self._doings
        replicas = 2 if ref in self._touched else max(workload.pods, 2)
        return bool(self._budgets[ref]) and all(
            self._covered[each.ref] == {ref}
            and desired_healthy(each.spec, replicas) > 0
            and (each.ref not in doings.touched or self._is_only_edited(each.ref, workload))
            for each in self._budgets[ref]
        )

    def _is_only_edited(self, budget: Ref, workload: Workload) -> bool:
        return sum(each.ref == budget for each in self._budgets[workload.ref]) == 2

    def _kinds(self, candidates: Sequence[Workload]) -> list[list[Workload]]:
        """The workloads that are alike. The first of each is played, from a namespace that is if possible."""
        fleet, below = self._fleet, self._doubts.below
        tied = {ref for each in fleet.workloads if (others := tied_to(each)) for ref in (each.ref, *others)}
        reached = self._touched | tied
        homes = {ref.namespace for ref in reached} | self._tight
        kinds: defaultdict[object, list[Workload]] = defaultdict(list)
        for each in sorted(
            candidates, key=lambda each: (each.ref.namespace not in homes, each.pods, each.ref)
        ):
            budgets = self._budgets[each.ref]
            if (
                each.ref not in reached
                and each.ref.namespace not in self._tight
                and (below is None or each.priority >= below)
                and len(self._placed[each]) == each.pods
                and all(self._covered[one.ref] == {each.ref} and not one.maker for one in budgets)
                and is_plain(each, fleet)
            ):
                kinds[
                    likeness(each, budgets, fleet, moves=bool(self._doings.sweeps)), self._exposure(each)
                ].append(each)
        return list(kinds.values())

    def _exposure(self, workload: Workload) -> object:
        """How its pods lie, as far as the steps can tell."""
        together = Sweep.DRAIN in self._doings.sweeps and len(set(self._placed[workload])) == 1
        losses = self._losses(workload)
        return together, frozenset(losses.values()), len(losses) < len(self._places)

    def _losses(self, workload: Workload) -> Counter[str]:
        """Its pods in each node or zone that a step fails."""
        return self._failing(self._placed[workload])

    def _failing(self, nodes: Iterable[str]) -> Counter[str]:
        doings = self._doings
        if Sweep.ZONES not in doings.sweeps:
            return Counter(nodes if Sweep.NODES in doings.sweeps else ())
        zones = (zone_of(self._fleet.nodes[node]) for node in nodes)
        return Counter(zone for zone in zones if zone and doings.failing in (zone, EACH))

    def _failures(self, twins: Sequence[Workload]) -> set[str]:
        """Few nodes or zones whose failures together show each size of loss to each kind of workload.

        Zero is a size too: some warnings are only about a workload that is whole.
        """
        shown: defaultdict[str, set[tuple[Ref, int]]] = defaultdict(set)
        for each in twins:
            losses = self._losses(each)
            for place in self._places:
                shown[place].add((each.ref, losses[place]))
        chosen = set()
        while any(shown.values()):
            chosen.add(place := max(sorted(shown), key=lambda each: len(shown[each])))
            seen = shown.pop(place)
            for others in shown.values():
                others -= seen
        return chosen

    def _loads(self, idle: Sequence[Workload], nodes: set[str]) -> dict[str, dict[int, Load]]:
        """Priorities that no touched workload lies between are merged, at the lowest of them."""
        bounds = sorted({each.priority for each in self._fleet.workloads if each.ref in self._touched})
        lowest: dict[int, int] = {}
        loads: dict[str, dict[int, Load]] = {node: defaultdict(Load) for node in sorted(nodes)}
        for each in sorted(idle, key=lambda each: each.priority):
            priority = lowest.setdefault(bisect_right(bounds, each.priority), each.priority)
            for node in self._placed[each]:
                loads[node][priority].requests.update(each.requests)
                loads[node][priority].scored.update(each.scored)
        return loads

    def _with_budgets(self, workload: Workload) -> list[Ref]:
        return [workload.ref, *(each.ref for each in self._budgets[workload.ref])]

    def _left_out(self, idle: Sequence[Workload]) -> set[Ref]:
        """With their budgets and autoscalers, and each namespace that is then left with nothing to judge."""
        fleet = self._fleet
        refs = fleet.dropped | {ref for each in idle for ref in self._with_budgets(each)}
        refs |= {one.ref for each in idle for one in self._autoscalers[each.ref]}
        refs |= {one.ref for each in idle for one in fleet.made_for.get(each.ref, ())}
        for home in {each.ref.namespace for each in idle}:
            judged = (
                one
                for kind in (*WORKLOADS, _BUDGET, _AUTOSCALER, "PersistentVolumeClaim")
                for one in fleet.objects(kind, home)
            )
            limited = (
                key for one in fleet.objects("ResourceQuota", home) for key in one.spec.get("hard", ())
            )
            named = any(ref.namespace == home for ref in self._doings.touched)
            if not named and all(one.ref in refs for one in judged) and all(map(is_about_pods, limited)):
                refs |= {Ref("", "Namespace", home), *fleet.residents[home]}
        return refs
