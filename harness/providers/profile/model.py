"""A profile as providers use it: inheritance resolved, node pools spelled out, sizes in numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.providers.profile.patches import patched


@dataclass(frozen=True, kw_only=True)
class Component:
    """What a profile changes in one program. A provider passes its own settings as the `defaults`."""

    patch: Mapping[str, Any] = field(default_factory=dict)

    def flags(self, defaults: Mapping[str, object] | None = None) -> dict[str, str]:
        """Flags by name, without the leading dashes."""
        return {name: _flag_text(value) for name, value in self._section("flags", defaults).items()}

    def arguments(self, defaults: Mapping[str, object] | None = None) -> list[str]:
        return [f"--{name}={value}" for name, value in self.flags(defaults).items()]

    def config(self, defaults: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The body of the program's configuration file."""
        return self._section("config", defaults)

    def _section(self, name: str, defaults: Mapping[str, Any] | None) -> dict[str, Any]:
        # Only the inside of a section can drop defaults: a provider's certificates and addresses are there.
        return patched(defaults or {}, self.patch.get(name) or {})


@dataclass(frozen=True, kw_only=True)
class ApiServer(Component):
    def admission_configuration(self) -> dict[str, Any] | None:
        """The file for --admission-control-config-file, or None if the profile configures no plugin."""
        plugins = self._section("admission", None)
        if not plugins:
            return None
        return {
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "AdmissionConfiguration",
            "plugins": [{"name": name, "configuration": body} for name, body in plugins.items()],
        }


@dataclass(frozen=True, kw_only=True)
class Node:
    name: str
    memory: int  # bytes
    disk: int  # bytes
    pids: int
    cpu: int | None  # millicores; None leaves it to the provider
    labels: Mapping[str, str]
    taints: tuple[Mapping[str, str], ...]  # as in a Node's spec
    kubelet: Component  # the profile's kubelet section, with this node's laid over it


@dataclass(frozen=True, kw_only=True)
class Profile:
    name: str
    path: Path
    description: str = ""
    must_fail: tuple[str, ...] = ()
    nodes: tuple[Node, ...] = ()
    etcd: Component = field(default_factory=Component)
    api_server: ApiServer = field(default_factory=ApiServer)
    scheduler: Component = field(default_factory=Component)
    controller_manager: Component = field(default_factory=Component)
    kube_proxy: Component = field(default_factory=Component)
    kubelet: Component = field(default_factory=Component)
    kind_configuration: Mapping[str, Any] | None = None  # a user's own; then all the above are empty


def _flag_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_flag_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
