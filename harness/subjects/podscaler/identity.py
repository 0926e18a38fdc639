"""Which workload a container belongs to (PS-12 to PS-16)."""

from collections.abc import Mapping
from typing import NamedTuple

import orjson

ORG, REPO, BRANCH, VARIANT, TARGET, STEP = (
    f"ci.openshift.io/metadata.{part}" for part in ("org", "repo", "branch", "variant", "target", "step")
)
PROW_ORG, PROW_REPO, PROW_BRANCH, PROW_CONTEXT, PROW_JOB, PROW_TYPE = (
    f"prow.k8s.io/{part}" for part in ("refs.org", "refs.repo", "refs.base_ref", "context", "job", "type")
)
CREATED_BY_CI = "created-by-ci"
CREATED_BY_PROW = "created-by-prow"
BUILD_NAME = "openshift.io/build.name"
RELEASE = "ci.openshift.io/release"
APP = "app"
MEASURED = "pod-scaler.openshift.io/measured"
WORKLOAD_CLASS = "ci-workload"

_JOB_PREFIXES = {"presubmit": "pull", "batch": "pull", "postsubmit": "branch", "periodic": "periodic"}


class Key(NamedTuple):
    """What history is filed under. Measured and unmeasured runs of a workload share one."""

    org: str = ""
    repo: str = ""
    branch: str = ""
    variant: str = ""
    target: str = ""
    step: str = ""
    pod: str = ""
    container: str = ""

    def text(self, *, measured: bool = False) -> str:
        """The key as a cache file spells it (PS-22)."""
        source = {"org": self.org, "repo": self.repo, "branch": self.branch}
        members = {
            "api_metadata": source | ({"variant": self.variant} if self.variant else {}),
            "target": self.target,
            **({"step": self.step} if self.step else {}),
            "pod": self.pod,
            "container": self.container,
            **({"measured": True} if measured else {}),
        }
        return orjson.dumps(members).decode()


def read_key(text: str) -> tuple[Key, bool] | None:
    """A key of a cache file and whether it is the measured one; None if no pod could match it."""
    try:
        members = orjson.loads(text)
        part, source = members.get, (members.get("api_metadata") or {}).get
        key = Key(
            *(source("org") or "", source("repo") or "", source("branch") or "", source("variant") or ""),
            *(part("target") or "", part("step") or "", part("pod") or "", part("container") or ""),
        )
        "".join(key)  # the quickest test that all are strings
    except (ValueError, AttributeError, TypeError):
        return None
    return None if part("workload_class") else (key, part("measured") is True)


def key_of(labels: Mapping[str, str], pod: str, container: str) -> Key:
    """All parts must match, so a pod whose name is not blanked here must keep it from run to run."""
    label = labels.get
    org = label(ORG, label(PROW_ORG, ""))
    repo = label(REPO, label(PROW_REPO, ""))
    branch = label(BRANCH, label(PROW_BRANCH, ""))
    variant = label(VARIANT, "")
    target = label(TARGET, label(PROW_CONTEXT, ""))
    if BUILD_NAME in labels or RELEASE in labels:
        target = ""
    if label(APP) == "rpm-repo":
        target = pod = ""
    if CREATED_BY_PROW in labels:
        pod = ""
        target = target or _target_in_job_name(labels, org, repo, branch, variant)
    return Key(org, repo, branch, variant, target, label(STEP, ""), pod, container)


def _target_in_job_name(labels: Mapping[str, str], org: str, repo: str, branch: str, variant: str) -> str:
    job, job_type = labels.get(PROW_JOB, ""), labels.get(PROW_TYPE, "")
    if job_type not in _JOB_PREFIXES:
        return ""
    if job_type == "periodic" and not repo:
        return job
    prefix = f"{_JOB_PREFIXES[job_type]}-ci-{org}-{repo}-{branch}-" + (f"{variant}-" if variant else "")
    return job.removeprefix(prefix) if len(job) > len(prefix) else ""


class Workload(NamedTuple):
    """What skip lists, escalations, logs and reports call a container."""

    type: str
    name: str
    workload_class: str

    @property
    def escalation_key(self) -> str:
        return f"{self.type}/{self.name}"


def workload_of(labels: Mapping[str, str], pod: str, container: str, *, is_build: bool) -> Workload:
    name, workload_class = f"{pod}-{container}", labels.get(WORKLOAD_CLASS, "")
    if is_build:
        return Workload("build", name, workload_class)
    if PROW_JOB in labels:
        return Workload("prowjob", labels[PROW_JOB], workload_class)
    return Workload("step" if STEP in labels else "undefined", name, workload_class)
