"""Charts, rendered by the real helm."""

import json
import shutil
from pathlib import Path

import pytest

from harness.rehearse.inputs import renderer
from harness.rehearse.inputs.locations import changes, locate
from tests.rehearse.inputs.samples import CHART, CPU, IMAGE, cache_chart, config_map, depending, replicas, web


def printed(repo, expression, words=""):
    repo.write(CHART | {"chart/templates/probe.yaml": config_map("probe", f"{{{{ {expression} | quote }}}}")})
    (probe,) = repo.read(f"chart {words}").head.of("ConfigMap")
    return probe.body["data"]["value"]


def test_the_last_values_win(repo):
    repo.write(CHART | {"a,b.yaml": "replicas: 1", "c.yaml": "replicas: 5"})
    assert replicas(repo.read("chart").head) == {"web": 3}
    assert replicas(repo.read("chart --values c.yaml --values a,b.yaml").head) == {"web": 1}
    assert replicas(repo.read(". --values a,b.yaml --values c.yaml").head) == {"web": 5}
    assert repo.report.skipped == {}


@pytest.mark.parametrize(
    ("expression", "words", "value"),
    [
        (".Capabilities.KubeVersion.Minor", "--version 1.32", "32"),
        ('.Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget"', "", "true"),
        ('.Capabilities.APIVersions.Has "apiregistration.k8s.io/v1"', "", "true"),
        ('.Capabilities.APIVersions.Has "resource.k8s.io/v1/DeviceClass"', "--version 1.34", "true"),
        ('.Capabilities.APIVersions.Has "resource.k8s.io/v1/DeviceClass"', "--version 1.33", "false"),
        ("list .Release.Name .Release.Namespace", "", "[web default]"),
        ("list .Release.Name .Release.Namespace", "--release shop -n prod", "[shop prod]"),
        ('getHostByName "localhost"', "", ""),
    ],
)
def test_what_a_chart_is_told(repo, expression, words, value):
    assert printed(repo, expression, words) == value


def test_a_chart_reaches_no_cluster_and_no_schema(repo, address, monkeypatch):
    cluster = {"clusters": [{"name": "c", "cluster": {"server": address}}], "current-context": "c"}
    cluster["contexts"] = [{"name": "c", "context": {"cluster": "c"}}]
    repo.write({"config": json.dumps(cluster), "chart/values.schema.json": json.dumps({"$ref": address})})
    monkeypatch.setenv("KUBECONFIG", str(repo.root / "config"))
    assert printed(repo, 'lookup "v1" "Secret" "" ""') == "map[]"


def test_nothing_is_downloaded(repo, address):
    assert "cannot read" in repo.write(CHART).refusal(f"chart --values {address}/values.yaml")
    message = repo.write(depending(address)).refusal("chart")
    assert message.startswith("chart/Chart.yaml:5: the dependency cache is not in charts/")
    assert "helm dependency build chart" in message


def test_a_dependency_in_the_repository_is_rendered_once(repo):
    repo.write(depending("file://../cache") | cache_chart("cache") | {"v.yaml": "\ncache:\n  size: 4"})
    head = repo.read(". --values v.yaml").head
    assert replicas(head) == {"web": 3, "cache": 4}
    cache = next(each for each in head.built_in if each.ref.name == "cache")
    assert locate(cache, "spec", "replicas") == ("v.yaml", 3)
    assert locate(cache, *CPU) == ("cache/templates/cache.yaml", 18)


@pytest.mark.parametrize(
    "files",
    [
        depending("file://../../cache"),
        CHART | {"chart/charts/cache": Path("../../../cache")},
        CHART | {"chart/files/data": Path("../../../cache/values.yaml")},
        CHART | {"chart/token": Path("../.git/config")},
        CHART | {"v.yaml": Path("../cache/values.yaml")},
    ],
)
def test_a_chart_reads_nothing_outside_the_repository(repo, files):
    repo.write(cache_chart("../cache") | {"v.yaml": "{}"} | files)
    assert "leads outside the repository" in repo.refusal("chart --values v.yaml")


def test_what_helm_would_ignore_is_not_copied(repo):
    repo.write(CHART | {"chart/.helmignore": "venv/\n", "chart/venv/python": Path("../../../python")})
    assert replicas(repo.read("chart").head) == {"web": 3}


@pytest.mark.parametrize("committed", [False, True])
def test_the_base_borrows_an_archive_only_if_the_change_did_not_bring_it(repo, tmp_path, committed):
    repo.propose(depending("https://example.invalid") | cache_chart("../cache"), {})
    (repo.root / "chart/charts").mkdir()
    archive = shutil.make_archive(str(tmp_path / "archive"), "gztar", tmp_path, "cache")
    shutil.move(archive, "chart/charts/cache-1.0.0.tgz")
    if committed:
        repo.commit({})
    inputs = repo.read("chart --base-ref main")
    assert replicas(inputs.head) == {"web": 3, "cache": 1}
    assert (inputs.base.bundle and replicas(inputs.base.bundle)) == (
        None if committed else replicas(inputs.head)
    )


def test_a_test_hook_is_no_workload(repo):
    hook = web(name="smoke").replace("metadata:", "metadata:\n  annotations: {helm.sh/hook: test}", 1)
    assert replicas(repo.write(CHART | {"chart/templates/tests/a.yaml": hook}).read("chart").head) == {
        "web": 3
    }
    assert "Helm hook" in repo.report.skipped["default/Deployment/smoke"]


def test_a_random_name_is_the_same_each_time(repo):
    repo.write(CHART | {"chart/templates/a.yaml": config_map("run-{{ randAlphaNum 9 | lower }}")})
    assert [each.ref.name for each in repo.read("chart").head.of("ConfigMap")] == ["run-xxxxxxxxx"]


@pytest.mark.parametrize(
    ("limit", "value", "template", "message"),
    [
        (
            "MAX_SECONDS",
            0.5,
            "{{ range until 30000 }}{{ range until 30000 }}{{ end }}{{ end }}",
            "not finish",
        ),
        ("MAX_MEMORY", 2**20, "{{ range until 3000 }}{{ range until 3000 }}{{ end }}{{ end }}", "of memory"),
        ("MAX_BYTES", 2**12, config_map("big", '{{ repeat 9000 "a" }}'), "output passes the limit"),
        ("MAX_FILES", 3, "", "larger than the limit"),
        ("MAX_FILES", 99, '{{ required "give a host" .Values.host }}', "give a host"),
    ],
)
def test_rendering_is_bounded(repo, monkeypatch, limit, value, template, message):
    monkeypatch.setattr(renderer, limit, value)
    assert message in repo.write(CHART | {"chart/templates/a.yaml": template}).refusal("chart")


def test_values_with_no_chart_are_a_mistake(repo):
    assert "has none" in repo.write({"web.yaml": web(), "v.yaml": "a: 1"}).refusal("web.yaml --values v.yaml")


def test_a_field_is_traced_to_its_values_or_its_template(repo):
    (deployment,) = (
        repo.write(CHART | {"v.yaml": "\nreplicas: 1"}).read("chart --values v.yaml").head.built_in
    )
    assert locate(deployment, "spec", "replicas") == ("v.yaml", 2)
    assert locate(deployment, *CPU) == ("chart/values.yaml", 4)
    assert locate(deployment, *IMAGE) == ("chart/templates/web.yaml", 15)
    assert locate(deployment, "spec", "strategy") == ("chart/templates/web.yaml", 5)
    repo.write({"v.yaml": "resources:\n  limits:\n    memory: 1GB"})
    assert repo.refusal("chart --values v.yaml").startswith("v.yaml:3: memory: '1GB' is not a quantity")


@pytest.mark.parametrize(
    ("file", "old", "new", "line"),
    [
        ("chart/values.yaml", "replicas: 3", "replicas: 4", 1),
        ("chart/templates/web.yaml", ".Values.replicas", "add 1 .Values.replicas", 6),
        ("chart/values.yaml", "big: false", "big: true", 5),
    ],
)
def test_a_change_is_traced_to_the_line_that_changed(repo, file, old, new, line):
    base = CHART | {"chart/values.yaml": CHART["chart/values.yaml"] + "big: false\n"}
    base["chart/templates/_helpers.tpl"] = '{{ define "n" }}{{ ternary 9 0 .Values.big }}{{ end }}'
    base["chart/templates/web.yaml"] += '  minReadySeconds: {{ include "n" . }}\n'
    inputs = repo.propose(base, {file: base[file].replace(old, new)}).read("chart --base-ref main")
    (change,) = changes(*inputs.head.built_in, *inputs.base.bundle.built_in)
    assert change.location == (file, line)


def test_a_change_to_values_that_were_not_given_is_known(repo):
    repo.propose(CHART | {"chart/prod.yaml": "replicas: 1"}, {"chart/prod.yaml": "replicas: 2"})
    assert repo.read("chart --base-ref main").unread_changes == ["chart/prod.yaml"]
    assert repo.read("chart --base-ref main --values chart/prod.yaml").unread_changes == []
