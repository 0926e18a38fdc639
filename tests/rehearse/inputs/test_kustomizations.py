"""Kustomizations, built by the real kubectl."""

from pathlib import Path

import pytest

from harness.rehearse.inputs.locations import changes, locate
from tests.rehearse.inputs.samples import CPU, IMAGE, OVERLAY, WEB, config_map, replicas, web

pytestmark = pytest.mark.usefixtures("control_plane_can_run")

PROD = "overlays/prod/kustomization.yaml"
PATCHER = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\npath: %s\n"


def overlay(text, **files):
    return (
        OVERLAY | {PROD: OVERLAY[PROD] + text} | {f"overlays/prod/{name}.yaml": files[name] for name in files}
    )


def test_a_base_with_one_overlay_is_that_overlay(repo):
    assert replicas(repo.write(overlay("replicas: [{name: web, count: 5}]")).read(".").head) == {"web": 5}


def test_alternative_overlays_are_listed(repo):
    repo.write(OVERLAY | {"overlays/dev/kustomization.yaml": "resources: [../../base]\nnamespace: dev"})
    for folder in (".", "overlays"):
        assert repo.refusal(folder).endswith("\n  overlays/dev\n  overlays/prod")
    assert len(repo.read(". --exclude dev").head.built_in) == 1
    assert len(repo.read("overlays/dev overlays/prod").head.built_in) == 2


def test_applications_that_share_a_component_are_no_alternatives(repo):
    component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [c.yaml]"
    repo.write({"common/kustomization.yaml": component, "common/c.yaml": config_map("c")})
    for name in "ab":
        text = f"namespace: {name}\nresources: [web.yaml]\ncomponents: [../common]"
        repo.write({f"{name}/kustomization.yaml": text, f"{name}/web.yaml": web(1, name)})
    assert replicas(repo.read(".").head) == {"a": 1, "b": 1}


def test_a_file_that_no_kustomization_includes_is_listed(repo):
    repo.propose(overlay("", forgotten=web(1, "a")), {"overlays/prod/forgotten.yaml": web(2, "a")})
    assert repo.read("overlays/prod --base-ref main").unread_changes == ["overlays/prod/forgotten.yaml"]
    assert repo.report.skipped == {"overlays/prod/forgotten.yaml": "no kustomization includes it"}


def test_files_elsewhere_in_the_repository_generators_and_built_in_plugins_work(repo):
    patch = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 7}}"
    text = "resources: [../base/web.yaml]\ntransformers: [t.yaml]\ngenerators: [ksops.yaml]\n"
    text += "configMapGenerator: [{name: c, files: [a.txt, b=../a.txt], literals: ['url=https://a.invalid']}]"
    files = {"k/kustomization.yaml": text, "k/t.yaml": PATCHER % "p.yaml", "k/p.yaml": patch}
    files |= {"k/a.txt": "in", "a.txt": "out", "k/ksops.yaml": "{apiVersion: viaduct.ai/v1, kind: ksops}"}
    head = repo.write(OVERLAY | files).read("k").head
    assert replicas(head) == {"web": 7}
    assert head.of("ConfigMap")[0].body["data"] == {"a.txt": "in", "b": "out", "url": "https://a.invalid"}
    assert "KSOPS" in repo.report.skipped["k/kustomization.yaml:3"]


@pytest.mark.parametrize(
    "text",
    [
        "components: [URL]",
        "Patches: [{PATH: URL}]",
        "patchesStrategicMerge: [URL]",
        "openapi: {path: URL}",
        "replacements: [{path: URL}]",
        "configMapGenerator: [{name: c, files: [a=URL]}]",
        "secretGenerator: [{name: c, envs: [URL]}]",
        "transformers: [plugin.yaml]",
        "transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: \"URL\"}']",
        "transformers: [built]",
    ],
)
def test_a_remote_part_is_never_fetched(repo, address, text):
    replacing = f"- {{op: replace, path: /path, value: '{address}'}}"
    repo.write(overlay(text.replace("URL", f"{address}/a.yaml"), plugin=PATCHER % address))
    built = f'resources: [p.yaml]\npatches: [{{target: {{name: p}}, patch: "{replacing}"}}]'
    repo.write({"overlays/prod/built/kustomization.yaml": built, "overlays/prod/built/p.yaml": PATCHER % "a"})
    assert "fetches nothing" in repo.refusal("overlays/prod")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("helmCharts: [{name: web}]", "would run helm"),
        ("generators: [plugin.yaml]", "the plugin Script would run a program"),
        ("components: [../../../elsewhere]", "leads outside the repository"),
        ("components: [link]", "leads outside the repository"),
        ("configMapGenerator: [{name: c, files: [../../.git/config]}]", "leads outside the repository"),
        ("components: [ROOT/base]", "is an absolute path"),
        ("components: [.]", "includes itself"),
        ("patchs: []", 'unknown field "patchs"'),
    ],
)
def test_a_kustomization_runs_nothing_and_stays_in_the_repository(repo, text, message):
    plugin = "{apiVersion: example.com/v1, kind: Script, metadata: {name: s}}"
    repo.write(overlay(text.replace("ROOT", str(repo.root)), plugin=plugin))
    repo.write({"../elsewhere/kustomization.yaml": "kind: Component"})
    repo.write({"overlays/prod/link": Path("../../../elsewhere")})
    assert message in repo.refusal("overlays/prod")


def test_outside_any_repository_an_overlay_finds_its_base(repo, tmp_path):
    repo.write({f"../loose/{name}": text for name, text in OVERLAY.items()})
    assert replicas(repo.read(f"{tmp_path}/loose/overlays/prod").head) == {"web": 2}


LAYERS = """\
namePrefix: prod-
replicas:
  - name: web
    count: 5
images:
  - name: example.invalid/web
    newTag: "2"
patches:
  - path: cpu.yaml
  - target: {kind: Deployment, name: web}
    patch: |
      - op: add
        path: /spec/minReadySeconds
        value: 9
labels:
  - pairs:
      tier: front
"""
MORE_CPU = WEB.replace("  replicas: 2\n", "").replace("          image: example.invalid/web:1\n", "")


def test_a_field_is_traced_to_the_layer_that_set_it(repo):
    repo.write(overlay(LAYERS, cpu=MORE_CPU.replace("100m", "200m")))
    (deployment,) = repo.read("overlays/prod").head.built_in
    assert locate(deployment) == ("base/web.yaml", 1)
    assert locate(deployment, "spec", "replicas") == (PROD, 5)
    assert locate(deployment, *IMAGE) == (PROD, 8)
    assert locate(deployment, *CPU) == ("overlays/prod/cpu.yaml", 16)
    assert locate(deployment, "spec", "minReadySeconds") == (PROD, 15)


@pytest.mark.parametrize(
    ("file", "old", "new", "line"),
    [
        (PROD, "count: 5", "count: 6", 5),
        (PROD, "front", "back", 18),
        ("overlays/prod/cpu.yaml", "100m", "1", 16),
        ("base/web.yaml", "spec:", "spec:\n  paused: true", 6),
    ],
)
def test_a_change_is_traced_to_the_line_that_changed(repo, file, old, new, line):
    base = overlay(LAYERS, cpu=MORE_CPU)
    inputs = repo.propose(base, {file: base[file].replace(old, new, 1)}).read("overlays/prod --base-ref main")
    (change,) = changes(*inputs.head.built_in, *inputs.base.bundle.built_in)
    assert change.location == (file, line)


def test_a_secrets_file_that_is_not_committed_is_listed_and_keeps_its_key(repo):
    inputs = repo.write(overlay("secretGenerator: [{name: s, files: [token=github-token, key.pem]}]")).read(
        "."
    )
    (secret,) = inputs.head.of("Secret")
    assert secret.body["data"].keys() == {"token", "key.pem"}
    assert list(repo.report.skipped) == ["overlays/prod/github-token", "overlays/prod/key.pem"]
    repo.write(overlay("configMapGenerator: [{name: c, files: [absent]}]"))
    assert "absent is not a local file" in repo.refusal(".")
