"""Starting a control plane, and stopping and starting its parts later."""

import os
import platform
import socket
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from harness.errors import HarnessError
from harness.pki import Authority
from harness.polling import wait_until
from harness.providers.controlplane.components import ETCD_SOCKET, ApiAddress, Components
from harness.providers.controlplane.identities import write_credential, write_kubeconfig
from harness.providers.controlplane.probe import Probe
from harness.providers.profile import Profile
from harness.providers.registry import Home
from harness.providers.supervisor import Supervisor

_SWITCHABLE = ("kube-apiserver", "kube-scheduler", "kube-controller-manager")


class ControlPlane:
    """A handle on the control plane in a home, from any process."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.supervisor = Supervisor(home)
        self.kubeconfig = home.path / "kubeconfig"

    def launch(self, profile: Profile, programs: Path, endpoint: ApiAddress) -> Components:
        """Start etcd and the API server under the supervisor. The caller may work while they come up."""
        authority = Authority.create(f"kube-harness {self._home.name}")
        components = Components(self._home, profile, programs, endpoint, authority)
        self.supervisor.start(components.etcd())

        admin = authority.issue("kube-harness-admin", ["system:masters"])
        self._home.write("pki/ca.crt", authority.certificate)
        self._home.write("port", str(endpoint.host_port))
        write_credential(self._home.path / "pki/admin", admin)
        server = f"https://127.0.0.1:{endpoint.host_port}"
        write_kubeconfig(
            self.kubeconfig, cluster=self._home.name, server=server, authority=authority, user=admin
        )
        for program in (components.api_server(), components.scheduler(), components.controller_manager()):
            self.supervisor.define(program)

        # Each component backs off for a second if what it needs is not there, so they start in order.
        self.wait_for("etcd", (self._home.path / ETCD_SOCKET).exists)
        self.supervisor.start("kube-apiserver")
        return components

    def start_controllers(self) -> None:
        """Wait for the API server, and start the two components that depend on it."""
        self._wait_for_api_server()
        self.supervisor.start("kube-controller-manager")
        self.supervisor.start("kube-scheduler")

    def wait_until_working(self, profile: Profile) -> None:
        """Wait until a pod in the default namespace would be admitted and scheduled."""
        self.wait_until_logged("kube-scheduler", "Starting Kubernetes Scheduler")
        with closing(self.probe()) as probe:
            for controller, product in {
                "serviceaccount-controller": "serviceaccounts/default",
                "root-ca-certificate-publisher-controller": "configmaps/kube-root-ca.crt",
            }.items():
                if runs_controller(profile, controller):
                    path = f"/api/v1/namespaces/default/{product}"
                    self.wait_for("kube-controller-manager", lambda: probe.get(path))  # noqa: B023
        self.supervisor.check()

    def wait_for(self, component: str, condition: Callable[[], object]) -> None:
        wait_until(
            condition,
            f"{component} to be ready",
            self.supervisor.check,
            lambda: self.supervisor.last_words(component),
        )

    def wait_until_logged(self, component: str, words: str) -> None:
        """For components with no health check. They log these words once their settings are accepted."""
        self.wait_for(component, lambda: self.supervisor.has_logged(component, words))

    def probe(self) -> Probe:
        return Probe(self._home.path / "pki", int((self._home.path / "port").read_text()))

    def logs(self, lines: int) -> dict[str, str]:
        return self.supervisor.logs(lines)

    def set_component(self, component: str, *, running: bool) -> None:
        """Kill a component, or start it. The API server is ready again when this returns."""
        if component not in _SWITCHABLE:
            raise HarnessError(
                f"{component!r} cannot be stopped or started: choose one of {', '.join(_SWITCHABLE)}"
            )
        if not running:
            self.supervisor.stop(component)
            return
        self.supervisor.start(component)
        if component == "kube-apiserver":
            self._wait_for_api_server()
            # A controller manager that was started meanwhile has given up. Its init system would retry.
            for name in self.supervisor.ended().keys() & _SWITCHABLE:
                self.supervisor.start(name)

    def _wait_for_api_server(self) -> None:
        with closing(self.probe()) as probe:
            wait_until(
                lambda: probe.get("/readyz"),
                "kube-apiserver to be ready",
                lambda: self.supervisor.check("etcd", "kube-apiserver"),
                lambda: self.supervisor.last_words("kube-apiserver"),
            )


def runs_controller(profile: Profile, name: str) -> bool:
    """Whether the profile leaves a controller on, by its full name or by the older short one."""
    chosen = profile.controller_manager.flags({"controllers": "*"}).get("controllers", "*").split(",")
    short = {"root-ca-certificate-publisher-controller": "root-ca-cert-publisher"}
    names = {name, short.get(name, name.removesuffix("-controller").replace("-", ""))}
    return not any(f"-{each}" in chosen for each in names) and bool({"*", *names} & set(chosen))


def obstacle() -> str | None:
    """Why this machine cannot run a control plane."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return f"it needs Linux on x86-64, and this is {platform.system()} on {platform.machine()}"
    try:
        os.close(os.pidfd_open(os.getpid()))
    except (OSError, AttributeError):
        return "it needs Linux 5.3 or later, and a Python that was built for it (os.pidfd_open)"
    return None


def start_on_loopback(home: Home, profile: Profile, programs: Path) -> ControlPlane:
    """A working control plane with no nodes. It needs no privilege, and any number can run at once."""
    plane = ControlPlane(home)
    with socket.socket() as reservation:
        # The supervisor holds this without listening, so the port is ours even while the API server is down.
        reservation.bind(("127.0.0.1", 0))
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        port = reservation.getsockname()[1]
        plane.supervisor.launch(descriptors=[reservation.fileno()])
    plane.launch(profile, programs, ApiAddress(port=port, host_port=port))
    plane.start_controllers()
    plane.wait_until_working(profile)
    return plane


def remove(home: Home) -> None:
    Supervisor(home).shut_down()
