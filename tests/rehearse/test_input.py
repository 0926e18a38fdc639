"""Input that is read or refused before any cluster starts."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import providers
from harness.cli.main import main
from harness.documents import parse_documents
from harness.errors import HarnessError
from harness.kube.objects import Ref
from harness.model.node_filters import selects_node
from harness.rehearse.findings import Report
from harness.rehearse.inputs.intake import bundle_of
from harness.rehearse.inputs.sources import Reader, Source
from harness.rehearse.node_sizing import fitting_pools
from harness.rehearse.nodes import nodes_of, parse_pool
from harness.rehearse.plan import parse_plan
from tests.rehearse.manifests import Scene, apart, write

POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - name: main\n"
OLD_BUDGET = (
    "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {selector: %s}}"
)


def bundle(text, report=None):
    return bundle_of(parse_documents(text, "f"), "default", report or Report())


@pytest.fixture
def refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(providers, "start", lambda _: pytest.fail("a cluster was started"))
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(text, *words):
        (tmp_path / "f.yaml").write_text(text)
        assert main(["rehearse", "f.yaml", *words]) == 2
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            POD + "    resources:\n      requests:\n        memory: 1GB\n",
            "f.yaml:10: memory: '1GB' is not a quantity",
        ),
        (POD + "    image: {{ .Values.image }}\n", "f.yaml:8: this is an unrendered template"),
        (POD + '    image: "{{ .Values.image }}"\n', "f.yaml:8: this is an unrendered template"),
        (POD.replace("metadata", "metdata"), "is 'metdata' misspelt?"),
        (POD.replace("kind", "knid"), "f.yaml:1: this object has no kind"),
        (POD.replace("web", "123"), "f.yaml:4: metadata.name must be text"),
        ("{apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: a}}", "write apps/v1"),
        (
            f"{POD}---\n{POD}    image: other\n",
            "f.yaml:9: default/Pod/web is also defined, differently, at f.yaml:1",
        ),
        ("# nothing\n", "there is no Kubernetes object in f.yaml"),
        ("just words", "f.yaml:1: this is not a Kubernetes object"),
        ("{apiVersion: kube-harness/v2, kind: Snapshot}", "a newer format"),
    ],
)
def test_bad_manifests_are_refused_with_their_line(refused, text, message):
    assert message in refused(text)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--nodes cpu=4", "begin with a count"),
        ("--nodes 3:cpu=4", "give memory"),
        ("--nodes 3:cpu=4,memory=16GB", "not a quantity"),
        ("--nodes 3:cpu=4,mem=1Gi", "mem is not cpu"),
        ("--nodes 3:cpu=4,memory=1Gi,taint:a=b", "taint:KEY=VALUE:EFFECT"),
        ("--scale shop/Deployment/web", "NS/KIND/NAME=N"),
        ("--scale shop/DaemonSet/web=2", "the kind must be one of"),
        ("--rollout web", "NS/KIND/NAME"),
        ("--apply absent.yaml", "cannot read absent.yaml"),
        ("--accept f.yaml", "under `accepted:`"),
        ("- --apply -", "only once"),
    ],
)
def test_bad_arguments_are_refused(refused, words, message):
    assert message in refused(POD, *words.split())


def test_steps_keep_their_order():
    plan = parse_plan(["--drain", "all", "a", "--scale", "s/sts/db=2", "b", "--drain", "n", "--apply", "c"])
    assert plan.paths == ["a", "b"]
    assert list(map(str, plan.steps)) == ["--drain all", "--scale s/sts/db=2", "--drain n", "--apply c"]
    assert plan.steps[1].target == Ref("s", "StatefulSet", "db")


def test_a_dump_loses_its_server_fields():
    metadata = {"name": "web", "uid": "1", "resourceVersion": "2", "managedFields": [{}], "labels": None}
    listing = {
        "apiVersion": "v1",
        "kind": "PodList",
        "items": [{"metadata": metadata, "status": {"phase": "Running"}}],
    }
    (pod,) = bundle(json.dumps(listing)).built_in
    assert pod.body == {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web", "namespace": "default"},
    }
    assert pod.dumped


@pytest.mark.parametrize(
    ("written", "meant"), [("{}", None), ("{matchLabels: {a: b}}", {"matchLabels": {"a": "b"}})]
)
def test_an_old_budget_keeps_its_meaning(written, meant):
    report = Report()
    (budget,) = bundle(OLD_BUDGET % written, report).built_in
    assert (budget.body["apiVersion"], budget.spec.get("selector")) == ("policy/v1", meant)
    assert "converted from policy/v1beta1" in report.assumptions[0]


def test_a_custom_kind_with_a_built_in_name_is_skipped():
    report = Report()
    assert not bundle(
        "{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: a}}", report
    ).built_in
    assert "custom resource" in report.skipped["default/Service/a"]


def test_a_folder_gives_its_manifests_and_no_more(tmp_path):
    for name in ("a.yaml", "deep/b.YML", ".git/c.yaml", "change.yaml", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(POD)
    (tmp_path / "values.yaml").write_text("replicas: 3")
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    documents = Reader(leaving=[tmp_path / "change.yaml"]).read(Source(str(tmp_path)))
    assert [each.source for each in documents] == [f"{tmp_path}/a.yaml", f"{tmp_path}/deep/b.YML"]
    Reader().bundle([Source(str(tmp_path))], report := Report())
    assert list(report.skipped) == [f"{tmp_path}/values.yaml"]


@pytest.mark.parametrize(
    "text", ["resources: [example.invalid/org/repo]", "patches: [{path: 'https://example.invalid/p'}]"]
)
def test_a_remote_part_of_a_kustomization_is_refused_before_kustomize_runs(tmp_path, monkeypatch, text):
    monkeypatch.setattr("subprocess.Popen", lambda *_, **__: pytest.fail("kustomize ran"))
    (tmp_path / "kustomization.yaml").write_text(text)
    with pytest.raises(HarnessError, match=r"kustomization.yaml:1: .* fetches nothing"):
        Reader().read(Source(str(tmp_path)))


@pytest.mark.live
@pytest.mark.usefixtures("control_plane_can_run")
def test_a_kustomization_is_built(tmp_path):
    (tmp_path / "base").mkdir()
    write(tmp_path / "base/web.yaml", Scene("shop", 0).deployment("web", 1))
    (tmp_path / "base/kustomization.yaml").write_text("resources: [web.yaml]")
    (tmp_path / "kustomization.yaml").write_text("resources: [base]\nreplicas: [{name: web, count: 7}]")
    (built,) = Reader().read(Source(str(tmp_path)))
    assert built.value["spec"]["replicas"] == 7
    assert built.where() == f"{tmp_path}/base/web.yaml:1"


def test_a_pool_takes_resources_labels_and_taints():
    first, _ = nodes_of(
        [parse_pool("2:cpu=8,memory=1Ti,example.com/gpu=4,name=gpu,label:a=b,taint:c=d:NoSchedule")]
    )
    assert first["metadata"]["name"] == "gpu-1"
    assert first["metadata"]["labels"]["a"] == "b"
    assert first["spec"]["taints"] == [{"key": "c", "value": "d", "effect": "NoSchedule"}]
    assert first["status"]["allocatable"]["example.com/gpu"] == "4"


@given(st.integers(1, 60), st.integers(1, 40), st.booleans())
def test_default_nodes_hold_a_workload_with_one_node_out(replicas, cpu, spread_out):
    (workload,) = (
        Scene("pool", 0).deployment("web", replicas, str(cpu), apart("web") if spread_out else None).objects
    )
    nodes = nodes_of(fitting_pools([(workload, replicas)]))
    usable = [node for node in nodes if selects_node(workload["spec"]["template"]["spec"], node)]
    slots = [
        min(int(node["status"]["allocatable"]["cpu"]) // cpu, 1 if spread_out else 110) for node in usable
    ]
    assert sum(slots[1:]) >= replicas


def test_default_nodes_allow_for_requests_that_a_limit_range_supplies():
    limits, workload = (
        Scene("pool", 0).limits("usual", default={"cpu": "6"}).deployment("web", 1, None).objects
    )
    assert int(fitting_pools([(workload, 1)], [limits])[-1].allocatable["cpu"]) >= 12


anything = st.recursive(
    st.none() | st.integers(0, 3) | st.sampled_from(["v1", "Pod", "List", "Node", "policy/v1beta1", ""]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["name", "items", "limits", "selector", "ownerReferences", "labels"]), inner
        )
    ),
    max_leaves=5,
)


@given(
    st.fixed_dictionaries(
        {"apiVersion": st.just("v1") | anything, "kind": st.just("Node") | anything},
        optional=dict.fromkeys(["metadata", "spec", "status", "items"], anything),
    )
)
def test_any_shape_is_taken_or_refused_with_a_line(value):
    try:
        assert all(manifest.ref.name is not None for manifest in bundle(json.dumps(value)).built_in)
    except HarnessError as error:
        assert str(error).startswith("f:1: ")
