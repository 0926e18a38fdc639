"""Making and removing objects in a scenario's own namespace."""

from functools import partial
from typing import Literal

from harness.cluster import system_classes
from harness.cluster.drain import evict
from harness.cluster.guards import guard_change, unless_hindered
from harness.cluster.manifest_defaults import fitted
from harness.cluster.readiness import in_effect
from harness.cluster.scenario import Scenario
from harness.cluster.teardown import empty_namespaces
from harness.errors import SetupFailed
from harness.expect.expectations import Expect
from harness.expect.pods import pods_of
from harness.kube.objects import Json, dig, is_terminating, name_of, title_of
from harness.kube.resources import WELL_KNOWN
from harness.kube.transport import ApiError


class Namespace:
    """A refused request raises `ApiError`. Objects come back as plain JSON."""

    def __init__(self, cluster: Scenario, name: str) -> None:
        self.name = name
        self._scenario = cluster
        self._api = cluster.api
        self._recorder = cluster.recorder
        self._expect = Expect(cluster.recorder)

    def create(self, obj: Json, *, dry_run: bool = False) -> Json:
        """Store an object, without waiting for it to do anything."""
        with self._recorder.step(f"{'try creating' if dry_run else 'create'} {title_of(obj)}"):
            obj = fitted(obj, self._scenario, self.name, dry_run=dry_run)
            if "template" in obj.get("spec", ()) and obj["kind"] in WELL_KNOWN:
                self._recorder.include(obj["kind"])
            try:
                return self._api.create(obj, dry_run=dry_run)
            except ApiError as error:
                if not self._lags_behind_class(obj, error):
                    raise
            return self._create_once_class_is_known(obj, dry_run)

    def start(self, obj: Json) -> Json:
        """Create an object and wait until it is in effect: pods Ready, a budget or quota counted.

        This is set-up, so a failure here is reported as a broken test and not as a broken promise.
        """
        return self.start_all(obj)[0]

    def start_all(self, *objects: Json) -> list[Json]:
        """Like `start`, creating them all before waiting for any."""
        __tracebackhide__ = True
        with self._recorder.step(f"start {', '.join(map(title_of, objects))}"):
            return await_in_effect(self._scenario, [self.create(obj) for obj in objects])

    def allow_system_classes(self) -> None:
        """Where both system classes need a covering quota, as on GKE, make one. Elsewhere do nothing."""
        is_guarded = partial(system_classes.is_guarded, partial(self.create, dry_run=True))

        def is_allowed() -> None:
            assert not is_guarded(), "they are still refused"

        if is_guarded():
            self.start(system_classes.covering_quota())
            self._expect.retrying("a covering quota lets the system classes in", is_allowed)
            self._scenario.adaptations.add(system_classes.ADAPTATION)

    def pods(self, workload: Json) -> list[Json]:
        """The workload's pods that are not being deleted, by name."""
        self._recorder.catch_up()
        pods = pods_of(self._recorder.state(), workload)
        return sorted((pod for pod in pods if not is_terminating(pod)), key=name_of)

    def patch(
        self,
        obj: Json,
        change: Json,
        *,
        subresource: str | None = None,
        style: Literal["merge", "strategic"] = "merge",
    ) -> Json:
        """Change an object, without waiting for the effect."""
        guard_change(self._scenario, obj, change)
        with self._recorder.step(f"patch {title_of(obj)}"):
            return self._api.patch(obj, change, subresource=subresource, style=style)

    def delete(self, obj: Json, *, grace: int | None = None) -> None:
        """Delete an object, without waiting until it has gone."""
        guard_change(self._scenario, obj)
        with self._recorder.step(f"delete {title_of(obj)}"):
            self._api.delete(obj, grace=grace)

    def delete_pods(self) -> None:
        """Delete every pod with next to no grace, and wait until they have gone."""
        empty_namespaces(self._api, [self.name])

    def evict(self, pod: Json, *, grace: int | None = None, dry_run: bool = False) -> None:
        """Ask the Eviction API, once."""
        guard_change(self._scenario, pod)
        with self._recorder.step(f"{'try evicting' if dry_run else 'evict'} {name_of(pod)}"):
            evict(self._api, self._recorder, pod, grace=grace, dry_run=dry_run)

    def await_service_account(self) -> None:
        """No pod is admitted until a controller has made the default account."""

        def exists() -> None:
            try:
                self._api.get("ServiceAccount", "default", self.name)
            except ApiError as error:
                if error.status == 404:
                    raise AssertionError("it has none") from None
                if not error.missing_permission:  # then admission's own short wait will have to do
                    raise

        try:
            self._expect.retrying("the namespace has its service account", exists, within=60)
        except AssertionError as error:
            raise SetupFailed(f"could not prepare the namespace {self.name}\n{error}") from None

    def _lags_behind_class(self, obj: Json, error: ApiError) -> bool:
        """Admission reads classes from a cache, which may not have one that was made a moment ago."""
        own = self._scenario.own_class(dig(obj, "spec", "priorityClassName") or "")
        if not own or "no PriorityClass with name" not in error.message:
            return False
        return bool(self._api.list("PriorityClass", fields=f"metadata.name={name_of(own)}"))

    def _create_once_class_is_known(self, obj: Json, dry_run: bool) -> Json:
        def attempt() -> Json:
            try:
                return self._api.create(obj, dry_run=dry_run)
            except ApiError as error:
                if self._lags_behind_class(obj, error):
                    raise AssertionError(error) from None
                raise

        return self._expect.retrying("admission knows the new class", attempt)


def await_in_effect(scenario: Scenario, created: list[Json]) -> list[Json]:
    __tracebackhide__ = True
    for obj in created:
        if (condition := in_effect(obj)) is not None:
            if obj["kind"] == "Pod" or "template" in obj["spec"]:
                condition = unless_hindered(condition, obj, scenario)
            try:
                Expect(scenario.recorder).eventually(condition)
            except AssertionError as error:
                raise SetupFailed(f"could not start {title_of(obj)}\n{error}") from None
    return [scenario.api.refresh(obj) for obj in created]
