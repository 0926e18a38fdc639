from pathlib import Path

import pytest

from harness.findings import START, Finding
from harness.patches import Field
from harness.rehearse import kinds
from harness.rehearse.cause_lines import locate_causes
from harness.rehearse.findings import Report

WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      priorityClassName: high
      containers:
        - name: main
          image: app:1
  replicas: 3
"""
BUDGET = """\
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  selector: {matchLabels: {app: web}}
  minAvailable: 2
"""
CLASS = "apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: high}\nvalue: 10\n"
OTHER = WEB.replace("web", "other")
BASE = {"k8s/web.yaml": WEB, "k8s/budget.yaml": BUDGET, "k8s/class.yaml": CLASS, "k8s/other.yaml": OTHER}
NEW_IMAGE = {"k8s/web.yaml": WEB.replace("app:1", "app:2")}
MINIMUM = Field("default/PodDisruptionBudget/web", ("spec", "minAvailable"))


def located(repo, words="k8s --base-ref main", *, cause="", field=MINIMUM, step=START, among="findings"):
    finding = Finding(kinds.DRAIN_BLOCKED, "default/Deployment/web", cause, step=step, cause_field=field)
    report = Report(**{among: [finding]})
    locate_causes(report, repo.read(words))
    return getattr(report, among)[0]


def line(finding):
    file, number = finding.location
    return f"{Path(file).stem} {Path(file).read_text().splitlines()[number - 1].strip()}"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "budget minAvailable: 2"),
        ({"k8s/budget.yaml": BUDGET.replace("2", "3"), **NEW_IMAGE}, "budget minAvailable: 3"),
        ({"k8s/web.yaml": WEB.replace(": 3", ": 2").replace("app:1", "app:2")}, "web replicas: 2"),
        (NEW_IMAGE, "web image: app:2"),
        ({"k8s/other.yaml": OTHER.replace(": 3", ": 9"), **NEW_IMAGE}, "other replicas: 9"),
        ({"k8s/other.yaml": OTHER.replace("app:1", "app:2")}, "budget minAvailable: 2"),
        ({"k8s/other.yaml": None, "k8s/third.yaml": WEB.replace("web", "third")}, "budget minAvailable: 2"),
    ],
)
def test_the_line_is_the_changed_one_that_matters(repo, change, expected):
    assert line(located(repo.propose(BASE, change))) == expected


def test_a_new_object_is_blamed_at_its_field(repo):
    repo.propose(BASE | {"k8s/budget.yaml": None}, {"k8s/budget.yaml": BUDGET, **NEW_IMAGE})

    assert line(located(repo)) == "budget minAvailable: 2"


def test_an_object_that_the_cause_names_is_preferred_to_another(repo):
    repo.propose(
        BASE, {"k8s/other.yaml": OTHER.replace(": 3", ": 9"), "k8s/class.yaml": CLASS.replace("10", "5")}
    )

    assert line(located(repo, cause="It lost 2 pods to Deployment other.")) == "other replicas: 9"
    assert line(located(repo, cause="It has priority 5 (PriorityClass high).")) == "class value: 5"


def test_a_removed_class_is_named_beside_the_line_that_needs_it(repo):
    finding = located(repo.propose(BASE, {"k8s/class.yaml": None, **NEW_IMAGE}), field=None)

    assert (line(finding), str(finding.removed_at)) == ("web priorityClassName: high", "k8s/class.yaml:2")


def test_what_was_there_before_is_not_blamed_on_the_change(repo):
    assert line(located(repo.propose(BASE, NEW_IMAGE), among="existing")) == "budget minAvailable: 2"


def test_with_no_base_and_no_field_it_is_the_object(repo):
    assert line(located(repo.write(BASE), "k8s", field=None)) == "web name: web"


def test_a_step_that_applies_files_is_blamed_only_once_it_is_played(repo):
    repo.write(BASE | {"next.yaml": WEB.replace(": 3", ": 2")})

    assert line(located(repo, "k8s --apply next.yaml", step="--apply next.yaml")) == "next replicas: 2"
    assert line(located(repo, "k8s --apply next.yaml")) == "budget minAvailable: 2"


def test_rendered_input_is_traced_to_its_source(repo):
    kustomization = "resources: [web.yaml, budget.yaml, class.yaml]\nreplicas:\n- name: web\n  count: {}\n"
    before, after = ({"k8s/kustomization.yaml": kustomization.format(count)} for count in (4, 2))

    assert line(located(repo.propose(BASE | before, after))) == "kustomization count: 2"
