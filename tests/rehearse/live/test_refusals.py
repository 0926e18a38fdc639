"""What a live rehearsal refuses before it starts a cluster."""

import io
import json
import tarfile
from pathlib import Path

import pytest

from harness import HarnessError, providers
from harness.images import Layer, write_archive
from harness.images.names import is_among, names_in
from harness.rehearse.live import stage
from harness.rehearse.live.machines import Host
from harness.rehearse.plan import parse_plan
from harness.rehearse.run import rehearse
from tests.rehearse.live.shop import web
from tests.rehearse.manifests import Scene, apart, write

LIVE = "app.yaml --live --image shop.tar"
SENT = f"{LIVE} --rollout all --traffic"


class Started(Exception):
    pass


@pytest.fixture
def attempt(tmp_path, monkeypatch):
    """On a machine with 4 cores and 8Gi. It gives the nodes that would be started."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBE_HARNESS_STATE", str(tmp_path / "state"))
    monkeypatch.setattr(stage, "host_of", lambda _: Host(4, 8 * 2**30))
    monkeypatch.setattr(stage, "choose", lambda wish, _: (wish, ""))
    monkeypatch.setattr(stage.os, "geteuid", lambda: 0)
    write_archive(tmp_path / "shop.tar", "registry.example/shop:1", [Layer()])
    write(tmp_path / "old.yaml", web(image="registry.example/shop:0"))
    write(tmp_path / "nodes.yaml", Scene("a"))
    Path("broken.py").write_text("import locust\nclass (:\n")

    def start(request):
        raise Started(request.profile.nodes)

    monkeypatch.setattr(providers, "start", start)

    def attempt(words, objects=None):
        write(tmp_path / "app.yaml", objects or web())
        with pytest.raises(Started) as started:
            rehearse(parse_plan(words.split()))
        return started.value.args[0]

    return attempt


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("app.yaml --image shop.tar", "--image needs --live"),
        ("app.yaml --traffic shop/web:80/", "--traffic needs --live"),
        ("app.yaml --provider native", "--provider native needs --live"),
        (f"{LIVE} --provider sim", "needs real kubelets"),
        (f"{LIVE} --locustfile broken.py", "need --traffic"),
        (
            "app.yaml --live",
            "Given: none. Missing:\n  app.yaml:1: shop/Deployment/web uses registry.example/shop:1",
        ),
        (f"{LIVE} --base old.yaml", "old.yaml:1: shop/Deployment/web uses registry.example/shop:0"),
        (f"{LIVE} --apply old.yaml", "uses registry.example/shop:0"),
        (f"{LIVE} --image shop.tar", "two images are named registry.example/shop:1"),
        (f"{LIVE} --image absent.tar", "cannot read absent.tar: No such file"),
        (f"{LIVE} --image app.yaml", "app.yaml is not a whole Docker or OCI image archive"),
        (f"{SENT} web:80", "write NS/SERVICE:PORT/PATH"),
        (f"{SENT} shop/wbe:80/", "no such Service; there are: shop/web"),
        (f"{SENT} shop/web:8080/", r"app.yaml:\d+: .* no TCP port 8080; it has 80 \(http\)"),
        (f"{SENT} shop/web:80/ --locustfile broken.py", "broken.py:2: "),
        (f"{SENT} shop/web:80/ --locustfile absent.py", "cannot read absent.py"),
        (f"{LIVE} --traffic shop/web:80/", "is sent during steps"),
        (f"nodes.yaml {LIVE}", "makes its own nodes"),
        (f"{LIVE} --upgrade gke --upgrade eks", "one --upgrade"),
        (f"{LIVE} --nodes 2:cpu=8,memory=1Gi", "8 CPUs, and this machine has 4"),
        (f"{LIVE} --nodes 3:cpu=1,memory=4Gi", "with 3 nodes, and this machine has 8.0Gi"),
        (f"{LIVE} --nodes 3:cpu=1,memory=1Gi --upgrade gke", "6 nodes, 3 of them for the upgrade"),
        (f"{LIVE} --nodes 30:cpu=1,memory=1Mi", "--live runs 20"),
        (f"{LIVE} --scale shop/deploy/web=5000", "cannot hold"),
    ],
)
def test_it_is_refused_at_once(attempt, words, message):
    with pytest.raises(HarnessError, match=message):
        attempt(words)


@pytest.mark.parametrize("key", ["live", "image", "images", "traffic", "locustfile"])
def test_a_settings_file_cannot_ask_for_it(attempt, key):
    Path(".kube-harness.yaml").write_text(f"paths: [app.yaml]\n{key}: yes\n")

    with pytest.raises(HarnessError, match=f"{key} is not a setting"):
        attempt("")


def test_default_nodes_are_enough_to_drain_and_fit_the_machine(attempt):
    def wanting(replicas, **requests):
        return web(replicas=replicas, resources={"requests": requests})

    nodes = attempt(LIVE)
    assert [(node.name, node.cpu) for node in nodes] == [(f"worker-{n}", 4000) for n in (1, 2, 3)]
    assert 5 * 2**30 < sum(node.memory for node in nodes) < 7 * 2**30
    assert len(attempt(LIVE, web(replicas=4, pod=apart("web")))) == 5
    assert len(attempt(LIVE, wanting(4, cpu=3))) == 5
    assert [node.labels["pool"] for node in attempt(LIVE, web(pod={"nodeSelector": {"pool": "a"}}))] == [
        "a"
    ] * 3
    for too_much in (wanting(1, cpu=5), wanting(4, memory="2Gi")):
        with pytest.raises(HarnessError, match=r"with 4 CPUs and 8\.0Gi of memory, cannot hold"):
            attempt(LIVE, too_much)


@pytest.mark.parametrize("fault", [{"resources": "much"}, {"ports": 80}])
def test_a_malformed_workload_is_left_for_the_api_server_to_name(attempt, fault):
    assert len(attempt(LIVE, web(replicas="two", **fault))) == 3


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"manifest.json": [{"RepoTags": ["shop:1", "shop:2"]}]}, ["shop:1", "shop:2"]),
        ({"./manifest.json": [{"RepoTags": None}]}, "has no name"),
        ({"oci-layout": {}, "index.json": {"manifests": [{}]}}, "has no name"),
        ({"manifest.json": {"a": 1}}, "is not a whole"),
        ({"etc/passwd": ""}, "is not a whole"),
    ],
)
def test_the_names_in_an_archive(tmp_path, files, expected):
    with tarfile.open(path := tmp_path / "image.tgz", "w:gz") as archive:
        for name, value in files.items():
            header = tarfile.TarInfo(name)
            header.size = len(content := json.dumps(value).encode())
            archive.addfile(header, io.BytesIO(content))

    if isinstance(expected, list):
        assert names_in(path) == expected
    else:
        with pytest.raises(HarnessError, match=expected):
            names_in(path)


@pytest.mark.parametrize(
    ("image", "name", "same"),
    [
        ("shop", "registry.example/library/shop:latest", True),
        ("team/shop:1", "localhost/team/shop:1", True),
        ("registry.example:5000/shop", "registry.example:5000/shop:latest", True),
        ("shop", "shop:1", False),
        ("registry.example/shop:1", "other.example/shop:1", False),
        ("team/shop:1", "shop:1", False),
    ],
)
def test_whether_a_pod_means_an_image(image, name, same):
    assert is_among(image, [name]) == same
