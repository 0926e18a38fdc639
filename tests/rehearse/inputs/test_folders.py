"""A repository as it is: stray files, links, encrypted Secrets and names."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from harness.documents import parse_documents
from harness.errors import HarnessError
from harness.rehearse.inputs.recognition import is_manifest, looks_like_manifest
from tests.rehearse.inputs.samples import WEB, config_map, replicas, web

CIPHER = "ENC[AES256_GCM,data:Zm9v,iv:YmFy,tag:YmF6,type:str]"
SOPS = f"sops:\n  mac: {CIPHER}\n  version: 3.8.1\n"


@pytest.mark.parametrize(
    "text",
    [
        "Resources:\n  Name: !Ref Bucket\n",
        "host: {{ .Environment.Name }}.example.com\n",
        '{\n  // a comment\n  "compilerOptions": {"kind": "strict"}, /* another */\n}',
        "kind: DaemonSet\nreplicaCount: 2\n",
        "kind: pipeline\nname: default\n",
        "apiVersion: 1\ndatasources: []\n",
        "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n",
        "apiVersion: skaffold/v4beta6\nkind: Config\nmetadata: {name: web}\n",
        "apiVersion: v1\nkind: Config\nclusters: []\n",
        "apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata: {name: web}\nspec: {}\n",
        "- op: replace\n  path: /kind\n",
        "- k8s:\n    name: {{ x }}-a\n    definition:\n      apiVersion: v1\n      kind: Pod\n",
        f"password: {CIPHER}\n{SOPS}",
        b"\x89PNG\xff\xfe",
        "",
    ],
)
def test_a_file_that_is_not_for_kubernetes_is_passed_over_and_counted(repo, text):
    assert replicas(repo.write({"web.yaml": WEB, "other.yaml": text}).read(".").head) == {"web": 2}
    assert list(repo.report.skipped) == ["other.yaml"]
    assert repo.report.assumptions == ["Passed over, as not for Kubernetes: 1 file."]


@pytest.mark.parametrize(
    "text",
    [
        WEB.replace("  replicas", "\treplicas"),
        WEB.replace("apiVersion", " apiVersion"),
        WEB.replace("apiVersion", "apiversion"),
        WEB.replace("kind", "Kind"),
        WEB.replace("apps/v1", "{{ .Values.api }}"),
        WEB.replace("apps/v1", "apps/1"),
        WEB.replace("web:1", "web:1\n<<<<<<< HEAD"),
        WEB.replace("2", "!Ref Count"),
        WEB.replace("spec:", "---\nspec:", 1),
        WEB.replace("apps/v1", "example.com/v1").replace("name: web", "nam: web"),
        WEB.replace("apps/v1", "example.com/v1").replace("2", "[2"),
        WEB.split("\n", 2)[2],
        "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\n",
        "apiVersion: apps/v1\n",
        "{{- if .Values.web }}\n" + WEB,
        (WEB + "  : :\n").encode("utf-16"),
        WEB.replace("main", "m\xe4in").encode("latin-1"),
        json.dumps(yaml.safe_load(WEB))[:-1],
        json.dumps(yaml.safe_load(WEB), indent=2)[:-3],
    ],
)
def test_a_broken_manifest_is_never_passed_over(repo, text):
    assert (
        repo.write({"fine.yaml": config_map("fine"), "web.yaml": text}).refusal(".").startswith("web.yaml:")
    )


@given(st.integers(0, len(WEB) - 1), st.sampled_from(["", *"\t :-[{\"'!&*#\n"]))
def test_no_slip_of_one_character_hides_a_manifest(at, character):
    text = WEB[:at] + character + WEB[at + 1 :]
    try:
        assert any(is_manifest(each.value) for each in parse_documents(text, "f"))
    except HarnessError:
        assert looks_like_manifest(text.encode())


@pytest.mark.parametrize("pattern", ["old", "old/", "k8s/old", "./k8s/old/*", "**/old/**", "*.bak.yaml"])
def test_exclude_leaves_out_what_it_matches(repo, pattern):
    repo.write({"k8s/web.yaml": WEB, "k8s/old/web.bak.yaml": web(9), "k8s/gold/a.yaml": web(1, "a")})
    assert replicas(repo.read(f"k8s --exclude {pattern}").head) == {"web": 2, "a": 1}
    assert list(repo.report.skipped.values()) == ["it is excluded"]


@pytest.mark.parametrize("target", ["../../elsewhere/web.yaml", "../../elsewhere", "../.git/config"])
def test_a_link_out_of_the_repository_is_not_followed(repo, target):
    repo.write({"../elsewhere/web.yaml": web(9, "other"), "k8s/web.yaml": WEB, "k8s/link.yaml": Path(target)})
    assert "k8s/link.yaml leads outside the repository" in repo.refusal("k8s")
    assert "leads outside the repository" in repo.refusal("k8s/link.yaml")
    assert replicas(repo.read("k8s --exclude link.yaml").head) == {"web": 2}


def test_a_link_to_another_repository_leads_outside_too(repo):
    repo.write({"../other/web.yaml": WEB, "k8s": Path("../other")}).git("init", "../other")
    assert "leads outside the repository" in repo.refusal("k8s")
    assert replicas(repo.read("../other").head) == {"web": 2}


def test_a_link_within_the_repository_is_followed_once(repo):
    repo.write({"common/web.yaml": WEB, "k8s/a": Path("../common"), "k8s/b": Path("../common")})
    assert replicas(repo.read("k8s").head) == {"web": 2}
    assert "cannot read k8s/loop.yaml" in repo.write({"k8s/loop.yaml": Path("loop.yaml")}).refusal("k8s")


def test_an_encrypted_secret_is_a_secret(repo):
    secret = f"apiVersion: v1\nkind: Secret\nmetadata: {{name: db}}\ntype: {CIPHER}\ndata:\n  a: {CIPHER}\n"
    (read,) = repo.write({"secret.yaml": secret + SOPS}).read(".").head.manifests
    assert (str(read.ref), set(read.body)) == (
        "default/Secret/db",
        {"apiVersion", "kind", "metadata", "data"},
    )


@pytest.mark.parametrize(("part", "unplayed"), [("data", 0), ("spec", 1)])
def test_what_is_wholly_encrypted_is_listed(repo, part, unplayed):
    hidden = f"apiVersion: {CIPHER}\nkind: {CIPHER}\nmetadata:\n  name: {CIPHER}\n{part}:\n  a: {CIPHER}\n"
    head = repo.write({"web.yaml": WEB, "hidden.yaml": hidden + SOPS}).read(".").head
    assert (len(head.built_in), len(head.unplayed)) == (1, unplayed)
    assert "encrypted" in repo.report.skipped["hidden.yaml:1"]


def job(container, name="generateName: migrate-"):
    pod = f"{{spec: {{containers: [{{name: {container}}}]}}}}"
    return f"---\n{{apiVersion: batch/v1, kind: Job, metadata: {{{name}}}, spec: {{template: {pod}}}}}\n"


@pytest.mark.parametrize("order", ["aab", "baa"])
def test_objects_with_one_generate_name_get_stable_names(repo, order):
    repo.write({"jobs.yaml": "".join(map(job, order)) + job("c", "name: migrate-2"), "more.yaml": job("d")})
    inputs = repo.read("jobs.yaml jobs.yaml --apply more.yaml")
    jobs = [*inputs.head.built_in, *inputs.script[0][1].built_in]
    assert {each.ref.name: each.spec["template"]["spec"]["containers"][0]["name"] for each in jobs} == {
        "migrate": "a",
        "migrate-2": "c",
        "migrate-3": "a",
        "migrate-4": "b",
        "migrate-5": "d",
    }


@pytest.mark.parametrize(
    ("written", "kind", "right"),
    [
        ("apps.k8s.io/v1", "Deployment", "apps/v1"),
        ("apps.io/v1", "StatefulSet", "apps/v1"),
        ("app/v1", "Deployment", "apps/v1"),
        ("core.k8s.io/v1", "Pod", "v1"),
        ("policy.k8s.io/v1beta1", "PodDisruptionBudget", "policy/v1"),
        ("scheduling.k8.io/v1", "PriorityClass", "scheduling.k8s.io/v1"),
        ("schedulling.k8s.com/v1", "PriorityClass", "scheduling.k8s.io/v1"),
        ("networking/v1beta1", "Ingress", "networking.k8s.io/v1"),
    ],
)
def test_a_built_in_kind_under_a_misspelt_group_is_refused(repo, written, kind, right):
    repo.write({"a.yaml": f"apiVersion: {written}\nkind: {kind}\nmetadata: {{name: a}}"})
    assert repo.refusal(".") == f"a.yaml:1: {kind} is not served as {written}; write {right}"


@pytest.mark.parametrize(
    ("group", "kind"),
    [
        ("apps.kruise.io", "StatefulSet"),
        ("batch.volcano.sh", "Job"),
        ("projectcalico.org", "NetworkPolicy"),
        ("longhorn.io", "Node"),
        ("authorization.openshift.io", "Role"),
        ("gateway.networking.k8s.io", "Gateway"),
    ],
)
def test_an_operators_namesake_is_a_custom_resource(repo, group, kind):
    repo.write({"a.yaml": f"apiVersion: {group}/v1\nkind: {kind}\nmetadata: {{name: a}}"})
    assert len(repo.read(".").head.custom) == 1


def test_a_workload_cannot_call_itself_local_configuration(repo):
    local = "metadata:\n  annotations: {config.kubernetes.io/local-config: 'true'}"
    assert replicas(repo.write({"web.yaml": WEB.replace("metadata:", local, 1)}).read(".").head) == {"web": 2}


def test_a_name_that_no_file_can_have_is_an_error(repo):
    assert repo.refusal("a" * 300).endswith("File name too long")


@pytest.mark.parametrize(
    ("version", "kind"), [("batch/v1", "JobList"), ("rbac.authorization.k8s.io/v1", "RoleList")]
)
def test_a_typed_list_with_no_metadata_is_not_passed_over(version, kind):
    assert is_manifest({"apiVersion": version, "kind": kind, "items": []})
