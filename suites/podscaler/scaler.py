"""The installed pod-scaler, as a test sees it."""

import itertools

from harness import pod
from suites.failures import mismatch

from .workloads import CACHE, amounts, resources_of


class Scaler:
    def __init__(self, installation):
        self.installation = installation
        self.expect = installation.expect
        self._markers = (f"marker-{number}" for number in itertools.count())

    def run_with(self, *flags, cache=CACHE):
        """This costs a restart when it changes anything, so tests with the same flags stand together."""
        __tracebackhide__ = True
        self.installation.configure(flags, cache)

    def admit(self, manifest):
        """The pod as the API server would store it. A webhook that does not answer is an error here."""
        return self.installation.strictly_scaled.create(manifest, dry_run=True)

    def gives(self, manifest, **expected):
        """Require that the pod's container is admitted with exactly these requests and limits."""
        __tracebackhide__ = True
        with self.expect.accepted():
            admitted = self.admit(manifest)
        require_resources(manifest["metadata"]["name"], resources_of(admitted), expected)
        return admitted

    def events_of(self, name):
        """All that has been logged about a pod: a later pod's line shows that none is still on its way."""
        marker = next(self._markers)
        self.admit(pod(marker, requests={"memory": "1Ki"}))

        def read():
            # The original repeats an event's members on the debug line that follows it.
            log = (entry for entry in self.installation.log() if entry.get("level") not in ("debug", "trace"))
            events = [entry for entry in log if "event" in entry]
            assert any(event.get("name") == marker for event in events), "a clamped request was not logged"
            return [event for event in events if event.get("name") == name]

        return self.expect.retrying("the webhook's log is up to date", read, within=30)


def require_resources(name, saw, expected, *, cpu_slack=0):
    __tracebackhide__ = True
    got, wanted = (
        {
            (side, resource): amount
            for side, values in amounts(one).items()
            for resource, amount in values.items()
        }
        for one in (saw, expected)
    )
    if got.keys() != wanted.keys() or any(
        abs(got[field] - wanted[field]) > (cpu_slack if field[1] == "cpu" else 0) for field in wanted
    ):
        raise mismatch(f"{name} has {_in_words(expected)}", _in_words(saw))


def _in_words(resources):
    sides = sorted(((side, values) for side, values in (resources or {}).items() if values), reverse=True)
    words = (f"{side} " + ", ".join(map("=".join, sorted(values.items()))) for side, values in sides)
    return "; ".join(words) or "no resources"
