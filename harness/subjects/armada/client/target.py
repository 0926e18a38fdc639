"""The installation under test, as far as its API does not tell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from harness.errors import Unsupported
from harness.subjects.armada.credentials import Credentials

if TYPE_CHECKING:
    from harness.subjects.armada.client.connection import Connection

# The parts that classes play in a test. The default and the preemptible class have the same priority;
# the urgent one has a higher priority, and only the preemptible one can be preempted.
Role = Literal["default", "preemptible", "urgent"]
DEFAULT: Role = "default"
PREEMPTIBLE: Role = "preemptible"
URGENT: Role = "urgent"

STOCK_NAMES = {DEFAULT: "armada-default", PREEMPTIBLE: "armada-preemptible"}


@dataclass(frozen=True, kw_only=True)
class Target:
    url: str
    bundled: bool = False
    ca: Path | None = None
    credentials: Path | None = None
    guest_credentials: Path | None = None
    classes: Mapping[Role, str] = field(default_factory=lambda: STOCK_NAMES)

    @property
    def label(self) -> str:
        return (
            "the bundled reference scheduler, not a real Armada" if self.bundled else f"the API at {self.url}"
        )

    @property
    def lag(self) -> float:
        """How stale its scheduler's view of jobs and nodes may be."""
        return 1 if self.bundled else 20

    @property
    def arguments(self) -> list[str]:
        """For `kube-harness armada`."""
        options = {"url": self.url, "ca": self.ca, "credentials": self.credentials}
        return [f"--armada-{name}={value}" for name, value in options.items() if value]

    def class_named(self, role: Role) -> str:
        if role not in self.classes:
            raise Unsupported(f"needs a class to play the {role} part: pass --armada-class {role}=NAME")
        return self.classes[role]

    def connect(self, *, as_guest: bool = False) -> "Connection":
        from harness.subjects.armada.client.connection import Connection, Endpoint

        path = self.guest_credentials if as_guest else self.credentials
        if as_guest and not path:
            raise Unsupported("needs a user without global permissions: pass --armada-guest-credentials FILE")
        return Connection(Endpoint.parse(self.url, self.ca), Credentials.read(path) if path else None)
