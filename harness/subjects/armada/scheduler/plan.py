"""The nodes on paper: who holds which room while a round makes up its mind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness.subjects.armada.scheduler.model import Cause, Decision, Job, Node, Preemption, Resources, Unit


@dataclass(frozen=True, slots=True)
class _Loss:
    """Why a unit is off its nodes."""

    unit: Unit
    cause: Cause
    by: Job
    member: Job  # whose room was taken


@dataclass(frozen=True, slots=True)
class _Room:
    node: str
    occupants: Sequence[Job] = ()  # who must make way


class Plan:
    def __init__(self, nodes: Iterable[Node], running: Iterable[Unit], lifted: Sequence[Unit] = ()) -> None:
        """`lifted` are the running units that fair share may stop, in the order in which they return."""
        self._nodes = {node.name: node for node in sorted(nodes, key=lambda node: node.name)}
        self._free = {name: node.capacity for name, node in self._nodes.items()}
        self._tenants: dict[str, dict[str, Job]] = {name: {} for name in self._nodes}
        self._unit_of: dict[str, Unit] = {}
        self._node_of: dict[str, str] = {}  # kept while a job is ousted, so that it can go back
        self._lifted = {job.id: job for unit in lifted for job in unit}
        self._losses: dict[str, _Loss] = {}  # by the id of the unit's first member
        for unit in running:
            for job in unit:
                assert job.node is not None
                self._seat(job, unit, job.node)

    def keep(self, unit: Unit) -> bool:
        """Return a lifted unit to its nodes, unless its room has been taken."""
        for job in unit:
            del self._lifted[job.id]
        return unit[0].id not in self._losses

    def place(self, unit: Unit) -> int:
        """Find room for all of a waiting unit or for none of it. Says how many members would fit."""
        most = 0
        for nodes in self._domains(unit[0]):
            most = max(most, self._place_within(unit, nodes))
            if most == len(unit):
                break
        return most

    @property
    def withdrew_a_lease(self) -> bool:
        """Whether a waiting job was given room, and then lost it to a more urgent one."""
        return any(loss.member.node is None for loss in self._losses.values())

    @property
    def leases(self) -> dict[str, str]:
        seats = ((job, node) for node, tenants in self._tenants.items() for job in tenants.values())
        return {job.id: node for job, node in seats if job.node is None}

    def decide(self) -> Decision:
        """Take back every ousted unit that still fits. The others are the victims."""
        leases = self.leases
        # A node that has shrunk below its tenants is no reason to stop one. Only a newcomer is.
        contested = set(leases.values())
        preemptions: dict[str, Preemption] = {}
        for loss in sorted(self._losses.values(), key=lambda loss: loss.unit[0].rank):
            self._reseat(loss.unit)
            homes = {self._node_of[job.id] for job in loss.unit}
            if not all(Resources().fits(self._free[node]) for node in homes & contested):
                self._unseat(loss.unit)
                preemptions |= self._blame(loss)
        return Decision(leases, preemptions)

    def _blame(self, loss: _Loss) -> dict[str, Preemption]:
        member = loss.member
        by, direct = [loss.by], [member]
        if loss.cause is Cause.URGENCY:
            by = [
                job
                for job in self._tenants[self._node_of[member.id]].values()
                if job.node is None and job.priority_class.priority > member.priority_class.priority
            ]
            direct = [job for job in loss.unit if job.node == member.node]
        takers = tuple(job.id for job in by)
        return {
            job.id: Preemption(loss.cause, takers, None if job in direct else member.id) for job in loss.unit
        }

    def _domains(self, job: Job) -> Iterable[list[str]]:
        """The sets of nodes over which a unit may spread."""
        label = job.gang.uniform_label if job.gang else ""
        domains: dict[str | None, list[str]] = defaultdict(list)
        for node in self._nodes.values():
            if not node.cordoned and (not label or label in node.labels):
                domains[node.labels.get(label)].append(node.name)
        return domains.values()

    def _place_within(self, unit: Unit, domain: list[str]) -> int:
        seated: list[Job] = []
        ousted: list[Unit] = []
        for job in unit:
            nodes = [node for node in domain if job.allowed_nodes is None or node in job.allowed_nodes]
            room = self._vacant(job, nodes) or self._of_lifted(job, nodes) or self._of_lower_class(job, nodes)
            if room is None:
                self._unseat(seated)
                for victim in ousted:
                    del self._losses[victim[0].id]
                    self._reseat(victim)
                break
            ousted += self._clear(room, job)
            self._seat(job, unit, room.node)
            seated.append(job)
        return len(seated)

    def _vacant(self, job: Job, nodes: list[str]) -> _Room | None:
        fitting = [node for node in nodes if job.requests.fits(self._free[node])]
        return _Room(min(fitting, key=lambda node: self._free[node].amounts)) if fitting else None

    def _of_lifted(self, job: Job, nodes: list[str]) -> _Room | None:
        return self._first_room(job, nodes, self._lifted_within_reach(job))

    def _of_lower_class(self, job: Job, nodes: list[str]) -> _Room | None:
        lower = [
            tenant
            for node in nodes
            for tenant in self._tenants[node].values()
            if tenant.priority_class.preemptible
            and tenant.priority_class.priority < job.priority_class.priority
            and tenant.id not in self._lifted
        ]
        if not lower:
            return None
        lower.sort(key=lambda tenant: (-tenant.priority_class.priority, tenant.rank), reverse=True)
        return self._first_room(job, nodes, [*self._lifted_within_reach(job), *lower])

    def _lifted_within_reach(self, job: Job) -> Iterator[Job]:
        for lifted in reversed(self._lifted.values()):
            seated = lifted.id in self._tenants[self._node_of[lifted.id]]
            if seated and lifted.priority_class.priority <= job.priority_class.priority:
                yield lifted

    def _first_room(self, job: Job, nodes: list[str], candidates: Iterable[Job]) -> _Room | None:
        """Go through the candidates until those of one node add up to enough."""
        room = {node: self._free[node] for node in nodes}
        occupants: dict[str, list[Job]] = defaultdict(list)
        for candidate in candidates:
            node = self._node_of[candidate.id]
            if node in room:
                room[node] += candidate.requests
                occupants[node].append(candidate)
                if job.requests.fits(room[node]):
                    return _Room(node, occupants[node])
        return None

    def _clear(self, room: _Room, job: Job) -> list[Unit]:
        ousted = []
        for occupant in room.occupants:
            unit = self._unit_of[occupant.id]
            if unit[0].id not in self._losses and not job.requests.fits(self._free[room.node]):
                cause = Cause.FAIR_SHARE if occupant.id in self._lifted else Cause.URGENCY
                self._losses[unit[0].id] = _Loss(unit, cause, job, occupant)
                self._unseat(unit)
                ousted.append(unit)
        return ousted

    def _seat(self, job: Job, unit: Unit, node: str) -> None:
        self._unit_of[job.id] = unit
        self._node_of[job.id] = node
        self._tenants[node][job.id] = job
        self._free[node] -= job.requests

    def _reseat(self, unit: Unit) -> None:
        for job in unit:
            self._seat(job, unit, self._node_of[job.id])

    def _unseat(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            node = self._node_of[job.id]
            del self._tenants[node][job.id]
            self._free[node] += job.requests
