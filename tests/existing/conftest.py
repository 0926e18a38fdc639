"""A cluster that is full of somebody else's priority-0 pods, and ways to run pytest against it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from harness import providers
from harness.kube import Api
from harness.kube.builders import manifest, pod
from harness.kube.objects import condition_of, name_of
from harness.polling import UNHURRIED, wait_until
from harness.providers import native

BYSTANDERS = "bystanders"
RENEWED_BY_THE_CLUSTER = ("events", "leases", "componentstatuses")


@pytest.fixture(scope="package")
def theirs():
    provider = "sim" if native.obstacle() else "native"
    profile = str(Path(__file__).with_name("restricted.yaml"))
    running = providers.start(providers.ClusterRequest(provider=provider, profile=profile))
    yield running
    running.down()


@pytest.fixture(scope="package")
def admin(theirs):
    api = Api(theirs.kubeconfig)
    exempt = {"pod-security.kubernetes.io/enforce": "baseline"}
    api.create(manifest("v1", "Namespace", BYSTANDERS, labels=exempt))
    wait_until(lambda: api.list("ServiceAccount", BYSTANDERS), "a service account", pace=UNHURRIED)
    for node in api.list("Node"):
        everything = {resource: node["status"]["allocatable"][resource] for resource in ("cpu", "memory")}
        bystander = pod(name_of(node), requests=everything, on=node)
        bystander["metadata"]["namespace"] = BYSTANDERS
        api.create(bystander)
    wait_until(
        lambda: all(condition_of(one, "Ready").get("status") == "True" for one in api.list("Pod")),
        "the bystanders to be Ready",
        pace=UNHURRIED,
    )
    return api


@pytest.fixture
def inventory(admin):
    """Every object's identity, with the revision of each pod and the spec and room of each node."""

    def paths():
        groups = admin.request("GET", "/apis")["groups"]
        for base in ["/api/v1", *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in groups)]:
            for resource in admin.request("GET", base)["resources"]:
                if "list" in resource["verbs"] and resource["name"] not in RENEWED_BY_THE_CLUSTER:
                    yield f"{base}/{resource['name']}"

    def inventory():
        objects = {
            (path, name_of(obj), obj["metadata"]["uid"])
            for path in paths()
            for obj in admin.request("GET", path)["items"] or ()
        }
        pods = {(name_of(one), one["metadata"]["resourceVersion"]) for one in admin.list("Pod")}
        nodes = {repr((node["spec"], node["status"]["allocatable"])) for node in admin.list("Node")}
        return objects | pods | nodes

    return inventory


@pytest.fixture
def kubeconfig_for(theirs, tmp_path):
    def kubeconfig_for(user):
        config = yaml.safe_load(theirs.kubeconfig.read_text())
        config["users"][0]["user"] = user
        (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
        return tmp_path / "kubeconfig"

    return kubeconfig_for


@pytest.fixture
def harness(tmp_path):
    """Run a Python module in a directory and with a state of its own."""

    def harness(module, *arguments):
        state = {"KUBE_HARNESS_STATE": str(tmp_path / "state"), "XDG_STATE_HOME": str(tmp_path / "state")}
        return subprocess.run(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | state | {"COLUMNS": "300", "GITHUB_STEP_SUMMARY": ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return harness


@pytest.fixture
def run_tests(theirs, admin, harness, tmp_path):
    def run_tests(source, *arguments, kubeconfig=theirs.kubeconfig):
        (tmp_path / "test_theirs.py").write_text(f"from harness import *\n{source}")
        return harness("pytest", "-p", "no:locust", "-rs", f"--cluster-kubeconfig={kubeconfig}", *arguments)

    return run_tests
