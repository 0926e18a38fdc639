"""Users of the Kubernetes API. Each task counts as one request, and a plan names the class to run."""

import itertools
import random
import secrets
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from locust import User, task

from harness.errors import HarnessError
from harness.kube import Api, ApiError, Json, Unreachable
from harness.kube.objects import merged
from harness.kube.pods import effective_resources, is_ready


@cache
def _connect(kubeconfig: str, context: str | None) -> Api:
    return Api(Path(kubeconfig), context)


class _ApiUser(User):
    abstract = True

    def on_start(self) -> None:
        self.settings: Json = self.environment.parsed_options.harness_settings
        self.api = _connect(self.settings["kubeconfig"], self.settings["context"])

    def measure(
        self, verb: str, call: Callable[[], Any], *, fair_refusal: str | None = None
    ) -> HarnessError | None:
        """Make and report one request. A refusal in the given words is the cluster doing its job."""
        began = time.perf_counter()
        error = None
        try:
            call()
        except HarnessError as caught:
            error = caught
        fair = fair_refusal is not None and isinstance(error, ApiError) and fair_refusal in error.message
        self.environment.events.request.fire(
            request_type=verb,
            name="pod",
            response_time=1000 * (time.perf_counter() - began),
            response_length=0,
            exception=None if fair else error,
        )
        return error


class Churner(_ApiUser):
    """Creates a pod, deletes it, and so on, so there are never more pods than users."""

    _turns = itertools.count()
    _pod: Json | None = None

    @task
    def create_or_delete(self) -> None:
        if pod := self._pod:
            if not self.measure("delete", lambda: self.api.delete(pod, missing_ok=True)):
                self._pod = None
            return
        template = self.settings["pods"][next(self._turns) % len(self.settings["pods"])]
        stem = template["metadata"]["name"]
        new = merged(
            template, {"metadata": {"generateName": f"{stem}-", "name": f"{stem}-{secrets.token_hex(4)}"}}
        )
        error = self.measure("create", lambda: self.api.create(new), fair_refusal="exceeded quota")
        may_exist = error is None or isinstance(error, Unreachable) or getattr(error, "status", 0) >= 500
        self._pod = new if may_exist else None


class Evictor(_ApiUser):
    @task
    def evict_one(self) -> None:
        self.measure("evict", self._evict_one, fair_refusal="disruption budget")

    def _evict_one(self) -> None:
        pods = self.api.list("Pod", self.settings["namespace"], labels=self.settings["labels"])
        if not (ready := list(filter(is_ready, pods))):
            raise HarnessError("no pod is ready to be evicted")
        try:
            self.api.evict(random.choice(ready))
        except ApiError as error:
            if error.status not in (404, 409):  # it went by itself
                raise


class Admitter(_ApiUser):
    """Sends a pod through the whole of admission as a dry run, so that nothing is stored."""

    @task
    def admit(self) -> None:
        self.measure("admit", self._admit)

    def _admit(self) -> None:
        pod = self.settings["pod"]
        admitted = self.api.create(pod, dry_run=True)
        if self.settings["resized"] and effective_resources(admitted["spec"]) == effective_resources(
            pod["spec"]
        ):
            raise HarnessError("admitted with its requests unchanged")
