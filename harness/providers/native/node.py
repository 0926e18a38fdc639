"""The switches on one node."""

from contextlib import suppress
from pathlib import Path

from harness.clock import scaled
from harness.errors import HarnessError
from harness.polling import wait_until
from harness.providers.daemon.node import wait_until_off
from harness.providers.native import network
from harness.providers.native.provisioning import CONTAINERD_SOCKET, power_switch
from harness.providers.native.toolbox import Toolbox
from harness.providers.registry import Home
from harness.providers.supervisor import NotRunning, Program, Supervisor


class NativeNode:
    def __init__(self, home: Home, name: str, place: network.Place, toolbox: Toolbox) -> None:
        self.name = name
        self.place = place
        self.init = Supervisor(home, name)
        self._home = home
        self._hub = Supervisor(home)
        self._toolbox = toolbox
        self._unplugged = self.init.directory / "unplugged"  # outlasts a reboot, as a loose cable would

    def power_on(self) -> None:
        """Boot as far as a working container runtime. Every step may have been done already."""
        switch = power_switch(self.name)
        self._hub.start(switch)

        def check_boot() -> None:
            if not self._hub.is_running(switch):
                raise HarnessError(f"{self.name} could not boot{self._hub.last_words(switch)}")

        wait_until(self.init.answers, f"{self.name} to boot", check_boot)
        self._apply_link()
        self.init.start("containerd")
        wait_until(
            self._runtime_is_ready, f"containerd on {self.name}", lambda: self.init.check("containerd")
        )

    def power_off(self) -> None:
        self._hub.stop(power_switch(self.name))
        wait_until_released(self._home, self.name)

    def set_kubelet(self, *, running: bool) -> None:
        with suppress(NotRunning):  # the node is off, and its kubelet will start with it
            (self.init.start if running else self.init.stop)("kubelet")

    def set_link(self, *, connected: bool) -> None:
        if connected:
            self._unplugged.unlink(missing_ok=True)
        else:
            self._unplugged.touch()
        if self.init.answers():
            self._apply_link()

    def load_image(self, archive: Path) -> None:
        if not archive.is_file():
            raise HarnessError(f"there is no image archive at {archive}")
        # The archive goes in as standard input, because the node cannot see the host's files.
        command = [self._toolbox.programs["ctr"], "--namespace=k8s.io", "images", "import", "-"]
        self.init.run(Program(f"the import of {archive}", command, self._toolbox.environment), archive)

    def kill_container(self, container: str) -> None:
        command = [self._toolbox.programs["ctr"], "--namespace=k8s.io", "tasks", "kill", "-s=KILL", container]
        self.init.run(Program("ctr", command, self._toolbox.environment))

    def _runtime_is_ready(self) -> bool:
        """Its socket answers while it still recovers its containers, and a kubelet that asks then exits."""
        return self.init.sees(CONTAINERD_SOCKET) and self.init.has_logged(
            "containerd", "Start streaming server", since="starting containerd"
        )

    def _apply_link(self) -> None:
        # Out of the bridge, packets vanish. A port that is down would tell the node at once.
        state = ["nomaster"] if self._unplugged.exists() else ["master", network.BRIDGE]
        # A pod may reach one on its own node through a Service, and that leaves by the port where it came in.
        hairpin = [["type", "bridge_slave", "hairpin", "on"]] * ("master" in state)
        for change in ([*state, "up"], *hairpin):
            command = [self._toolbox.programs["ip"], "link", "set", self.place.port, *change]
            self._hub.run(Program("ip", command, self._toolbox.environment))


def wait_until_released(home: Home, node: str = "") -> None:
    try:
        wait_until_off(home.path, node, seconds=scaled(60))
    except OSError as error:
        raise HarnessError(
            f"{node or home.name} was killed, but the kernel has not let go: {error}"
        ) from error
