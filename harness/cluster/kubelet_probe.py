"""What a test may ask of a kubelet: `cluster.kubelet(node)`."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from harness.cluster import pressure
from harness.cluster.kubelet import Kubelet, Usage, poll, sampling
from harness.history.recorder import Recorder
from harness.kube.stress import Action


class KubeletProbe:
    def __init__(self, kubelet: Kubelet, recorder: Recorder) -> None:
        self.config = kubelet.config
        self._kubelet = kubelet
        self._recorder = recorder

    def usage(
        self, *, until: Callable[[Usage], object] = bool, within: float = 60, fresh: bool = False
    ) -> Usage:
        """The first reading that satisfies, or else the last: `levels` by signal and `pods` by uid. `fresh`
        waits for a new measurement.
        """
        read = self._kubelet.fresh_sample if fresh else self._kubelet.sample
        usage = poll(read, until=lambda usage: bool(until(usage)), within=within)
        self._recorder.note("usage", usage.note())
        return usage

    def recording(self) -> AbstractContextManager[None]:
        """During the block a reading goes into the history each second, for the checkers."""
        return sampling(self._kubelet, self._recorder)

    def consume(self, resource: pressure.Resource, amount: int) -> Action:
        """An action that takes so much `memory`, `disk`, `inodes` or `pids`. Skips if that could harm the
        host.
        """
        return pressure.action_to_consume(self._kubelet, resource, amount)

    def is_healthy(self) -> bool:
        """Ready, over every threshold, and with no pressure condition or taint."""
        return not pressure.signs_of_pressure(self._kubelet)

    def wait_until_healthy(self) -> None:
        """Wait until the node's pressure has passed."""
        pressure.wait_for_relief(self._kubelet)
