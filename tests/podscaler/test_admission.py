"""The rules that no recorded case shows, and bad input."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.subjects.podscaler.identity import key_of
from tests.podscaler.support import Webhook, resources_of, review_of, step_pod, using

MEASURE_ALL = "--percentage-measured=100"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PROW = {"created-by-prow": "", "prow.k8s.io/refs.org": "o", "prow.k8s.io/refs.base_ref": "b"}


@pytest.mark.parametrize(
    ("job_type", "repo", "job", "target"),
    [
        ("batch", "r", "pull-ci-o-r-b-unit", "unit"),
        ("periodic", "r", "periodic-ci-o-r-b-e2e", "e2e"),
        ("periodic", "", "tidy", "tidy"),
        ("presubmit", "r", "a-name-of-quite-another-kind", "a-name-of-quite-another-kind"),
        ("presubmit", "r", "short", ""),
        ("unheard-of", "r", "pull-ci-o-r-b-unit", ""),
    ],
)
def test_a_prow_job_without_a_context_takes_its_target_from_its_name(job_type, repo, job, target):
    labels = PROW | {"prow.k8s.io/type": job_type, "prow.k8s.io/refs.repo": repo, "prow.k8s.io/job": job}
    assert key_of(labels, "pod", "test").target == target


def test_an_rpm_repository_is_known_by_neither_target_nor_name():
    key = key_of({"app": "rpm-repo", "ci.openshift.io/metadata.target": "t"}, "rpm-repo-x7k", "serve")
    assert (key.target, key.pod, key.container) == ("", "", "serve")


def test_a_class_on_a_skip_list_is_not_decreased():
    flags = ["--authoritative-cpu", "--pod-scaler-skip-workload-class-request-decrease= builds , tests"]
    webhook = Webhook(using(cpu=0.5), *flags)
    for workload_class, request in (("tests", "2"), ("Tests", "609m")):
        pod = step_pod({"cpu": "2"}, labels={"ci-workload": workload_class})
        assert resources_of(webhook.admit(pod)) == {"requests": {"cpu": request}}


@pytest.mark.parametrize(("configured", "admitted"), [("641m", "641m"), ("642m", "609m")])
def test_a_decrease_of_under_five_percent_is_not_made(configured, admitted):
    pod = Webhook(using(cpu=0.5), "--authoritative-cpu").admit(step_pod({"cpu": configured}))
    assert resources_of(pod) == {"requests": {"cpu": admitted}}


def test_guaranteed_mode_fills_in_a_request_and_spells_it_as_the_limit_is():
    pod = Webhook(using(memory=2e8), "--authoritative-guaranteed-qos").admit(
        step_pod(None, {"memory": "1.1Gi"})
    )
    assert resources_of(pod) == {"requests": {"memory": "1.1Gi"}, "limits": {"memory": "1.1Gi"}}


def test_a_request_in_binary_fractions_is_not_doubled_with_its_limit():
    pod = step_pod({"memory": "2.5Gi"}, {"memory": "3Gi"})
    admitted = Webhook(using(memory=2e8), "--mutate-resource-limits").admit(pod)
    assert resources_of(admitted) == {"requests": {"memory": "2.5Gi"}, "limits": {"memory": "5Gi"}}


def test_about_the_given_share_of_pods_is_measured(monkeypatch):
    monkeypatch.setattr("random.random", iter(n / 20 for n in range(20)).__next__)
    webhook = Webhook(using(), "--percentage-measured=10")
    labels = [webhook.admit(step_pod())["metadata"]["labels"] for _ in range(20)]
    assert [one["pod-scaler.openshift.io/measured"] for one in labels] == ["true"] * 2 + ["false"] * 18


def test_a_node_no_larger_than_the_reserve_does_not_take_a_request_away():
    pod = step_pod({"cpu": "1"}, labels={"ci-workload": "small"})
    assert resources_of(Webhook(using(), MEASURE_ALL, nodes={"small": 2}).admit(pod)) == resources_of(pod)


@pytest.mark.parametrize(
    "affinity",
    [
        None,
        {"nodeAffinity": {}},
        {"podAntiAffinity": None},
        {"podAntiAffinity": {REQUIRED: [{"topologyKey": "z"}]}},
    ],
)
def test_the_anti_affinity_term_joins_whatever_is_there(affinity):
    admitted = Webhook(using(), MEASURE_ALL).admit(step_pod(affinity=affinity))["spec"]["affinity"]
    assert admitted["podAntiAffinity"][REQUIRED].pop()["topologyKey"] == "kubernetes.io/hostname"
    assert admitted == {"podAntiAffinity": {REQUIRED: []}} | {
        k: v for k, v in (affinity or {}).items() if v is not None
    }


@pytest.mark.parametrize("side", ["requests", "limits"])
def test_containers_are_not_raised_past_the_resources_of_their_pod(side):
    pod = step_pod({"cpu": "1", "memory": "1Gi"}, resources={side: {"cpu": "3", "memory": "2Gi"}})
    admitted = Webhook(using(2.0, 2e9)).admit(pod)
    assert resources_of(admitted) == {"requests": {"cpu": "2496m", "memory": "1Gi"}}


def test_huge_pages_keep_the_cpu_limit_that_makes_them_valid():
    pod = step_pod(None, {"cpu": "4", "hugepages-2Mi": "4Mi"})
    assert Webhook(using(2.0), "--mutate-resource-limits").admit(pod) == pod


def rehearsal(**variables):
    pod = step_pod({"cpu": "64"}, labels={"ci.openshift.io/rehearse": "1"})
    pod["spec"]["containers"][0]["env"] = [
        {"name": name, "value": value} for name, value in variables.items()
    ]
    return pod


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"ENTRYPOINT_OPTIONS": '{"args": ["ci-operator"]}'},
        {"CONFIG_SPEC": "a: [unclosed"},
        {"CONFIG_SPEC": "just words"},
        {"CONFIG_SPEC": "[" * 200_000},
        {"CONFIG_SPEC": "zz_generated_metadata: {org: a, repo: b, branch: not/a/label}"},
    ],
    ids=["nothing", "ci-operator", "broken", "scalar", "deep", "bad label"],
)
def test_a_rehearsal_that_cannot_be_identified_is_left_alone(variables):
    assert Webhook(using()).admit(rehearsal(**variables)) == rehearsal(**variables)


def test_a_rehearsal_of_another_program_is_processed_as_it_is():
    admitted = Webhook(using()).admit(rehearsal(ENTRYPOINT_OPTIONS='{"args": ["make"]}'))
    assert resources_of(admitted) == {"requests": {"cpu": "10"}}


def test_a_rehearsed_branch_that_looks_like_a_number_stays_text():
    admitted = Webhook(using()).admit(rehearsal(CONFIG_SPEC="zz_generated_metadata: {branch: 4.10}"))
    assert admitted["metadata"]["labels"]["prow.k8s.io/refs.base_ref"] == "4.10"


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"null",
        b"{}",
        b"\xff",
        b"[" * 100_000,
        review_of(None),
        review_of(step_pod() | {"kind": "Deployment"}),
        review_of(step_pod({"cpu": "lots"})),
        review_of(step_pod({"cpu": "1e999999999"})),
        review_of(step_pod({"cpu": [1]})),
        review_of(step_pod(labels={"a": 1})),
    ],
    ids=lambda body: body[-20:],
)
def test_what_is_not_a_review_of_a_pod_is_refused(body):
    response = Webhook(using()).answer(body)
    assert (response["allowed"], response["status"]["code"]) == (False, 400)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@given(st.data(), st.sampled_from([None, True, -1, 1e300, "", "-5", "9E", [], [None], {}, {"a": {}}]))
def test_no_damage_to_a_review_upsets_the_webhook(data, damage):
    pod = step_pod({"cpu": "1", "memory": "1Gi"}, {"cpu": "2"}, affinity={"podAntiAffinity": {REQUIRED: []}})
    pod["spec"]["resources"] = {"limits": {"cpu": "9"}}
    review = json.loads(review_of(pod))
    parent, key = data.draw(st.sampled_from(list(places(review))))
    parent[key] = damage

    response = Webhook(using(2.0, 2e9), MEASURE_ALL).answer(json.dumps(review).encode())

    assert response["status"]["code"] in (200, 400)
