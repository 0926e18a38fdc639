"""The version on which a snapshot is rehearsed."""

import io
import json
import sys

import pytest
import yaml

from harness import quota
from harness.errors import HarnessError
from harness.rehearse.findings import Report
from harness.rehearse.plan import parse_plan
from harness.rehearse.version import note_version, read_for_version
from tests.rehearse.checks import live
from tests.rehearse.inputs.samples import CHART, WEB, config_map

NODE = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}
NODE |= {"status": {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110"}}}


def snapshot(version):
    return json.dumps(
        {"apiVersion": "kube-harness/v1", "kind": "Snapshot", "kubernetes": version, "items": [NODE]}
    )


def read(words):
    return read_for_version(parse_plan(words.split()), Report())


@pytest.mark.parametrize("way", ["snapshot.json", "web.yaml --cluster snapshot.json"])
@pytest.mark.parametrize(
    ("own", "words", "used", "said"),
    [
        ("1.32", "", "1.32", "is of Kubernetes 1.32, and is rehearsed on that version"),
        ("1.29", "", "1.31", "is of Kubernetes 1.29, and 1.31 stands in"),
        ("1.36", "", "1.34", "is of Kubernetes 1.36, and 1.34 stands in"),
        ("1.32", "--version v1.33", "1.33", "is of Kubernetes 1.32, and 1.33 stands in"),
        ("1.35", "--provider kind", "1.35", "not been tested on Kubernetes 1.35"),
    ],
)
def test_it_is_its_own_or_the_nearest_and_the_report_says_so(repo, monkeypatch, way, own, words, used, said):
    monkeypatch.delenv("KUBE_HARNESS_NODE_IMAGE", raising=False)
    repo.write({"snapshot.json": snapshot(own), "web.yaml": WEB})
    plan, inputs, report = read(f"{way} --provider sim {words}")
    report.kubernetes = plan.version
    note_version(report, inputs)
    assert (plan.version, said in " ".join(report.assumptions)) == (used, True)


@pytest.mark.parametrize(
    ("kind", "image", "used"),
    [("0.33.0", "", "1.37"), ("0.31.0", "", "1.36"), ("0.33.0", "node:v1.33.4", "1.33")],
)
def test_on_kind_it_is_one_that_the_program_and_the_image_can_start(repo, monkeypatch, kind, image, used):
    repo.write({"snapshot.json": snapshot("1.37"), "bin/kind": f"#!/bin/sh\necho kind v{kind}"})
    (repo.root / "bin/kind").chmod(0o755)
    monkeypatch.setenv("PATH", str(repo.root / "bin"), prepend=":")
    monkeypatch.setenv("KUBE_HARNESS_NODE_IMAGE", image)
    assert read("snapshot.json --provider kind")[0].version == used


def test_a_chart_is_rendered_for_the_snapshot_even_one_from_a_pipe(repo, monkeypatch):
    probe = config_map("probe", "{{ .Capabilities.KubeVersion.Minor | quote }}")
    repo.write(CHART | {"chart/templates/probe.yaml": probe})
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(snapshot("1.36").encode())))
    (rendered,) = read("chart --cluster -")[1].head.of("ConfigMap")
    assert rendered.body["data"]["value"] == "36"


def test_a_snapshot_that_names_no_version_is_not_said_to_be_of_the_default(repo):
    repo.write({"snapshot.json": snapshot("latest")})
    assert read("snapshot.json")[0].version is None


def test_a_version_that_does_not_exist_is_refused_before_anything_is_read():
    with pytest.raises(HarnessError, match=r"'1\.3' is not available"):
        read("no-such-file --version 1.3")


class TestOnAControlPlane:
    pytestmark = live

    def test_an_older_snapshot_takes_a_newer_field_and_kind(self, repo, rehearse):
        web = yaml.safe_load(WEB)
        web["spec"]["template"]["spec"] |= {"hostnameOverride": "a", "hostNetwork": True, "hostUsers": False}
        web["spec"]["template"]["spec"]["dnsConfig"] = {"searches": ["_tcp.example.com"]}
        relaxed = {"lifecycle": {"preStop": {"sleep": {"seconds": 0}}}, "env": [{"name": "Logging:Level"}]}
        web["spec"]["template"]["spec"]["containers"][0] |= relaxed
        scope = {"scopeName": "VolumeAttributesClass", "operator": "In", "values": ["fast"]}
        fast = quota(
            "fast", {"persistentvolumeclaims": 1}, spec={"scopeSelector": {"matchExpressions": [scope]}}
        )
        bundle = "{apiVersion: certificates.k8s.io/v1, kind: ClusterTrustBundle, metadata: {name: a}}"
        repo.write(
            {
                "snapshot.json": snapshot("1.31"),
                "web.yaml": "\n---\n".join([json.dumps(web), json.dumps(fast), bundle]),
            }
        )

        report = rehearse("snapshot.json", "--apply", "web.yaml")

        assert report.kubernetes == "1.31"
        assert "The snapshot is of Kubernetes 1.31, and is rehearsed on that version." in report.assumptions
        assert "it needs Kubernetes 1.37, so its effect is not covered" in report.skipped.values()
