"""The workloads of this suite, and the one cache that holds the history of them all."""

import json
import re
from pathlib import Path

from harness import parse_quantity, pod
from suites.objects import merged

from .caches import cache_files, steady, step_key, step_labels, usage_file

OPT_OUT = "ci-workload-autoscaler.openshift.io/scale"
MEASURED = "pod-scaler.openshift.io/measured"

# 100 samples of 2.0 fall in the bin from 2.0 to 2.1, so the p80 is 2.08. A fifth more is 2.496.
HUNGRY_CPU, HUNGRY_MEMORY = "2496m", "2437500Ki"
# Likewise, 150e6 bytes give 158e6 and then 189.6e6.
MODEST_MEMORY = "189600000"

PROW_JOB = {
    "created-by-prow": "true",
    "prow.k8s.io/refs.org": "acme",
    "prow.k8s.io/refs.repo": "widget",
    "prow.k8s.io/refs.base_ref": "main",
    "prow.k8s.io/context": "lint",
}

_SOURCE = {"org": "acme", "repo": "widget", "branch": "main"}
_PROW_KEY = json.dumps({"api_metadata": _SOURCE, "target": "lint", "pod": "", "container": "main"})
_EMPTY, _SPIKE = "AAA=", "AAIyCABjPAkAAQ=="  # the spike is 99 samples of 5e8 and one of 6e9
_HISTORY = {
    "cpu": {
        step_key("acme", "hungry", "main"): [steady(2.0)],
        step_key("acme", "modest", "main"): [steady(0.5)],
    },
    "memory": {
        step_key("acme", "hungry", "main"): [steady(2e9)],
        step_key("acme", "modest", "main"): [steady(1.5e8)],
        step_key("acme", "corrupt", "main"): [steady(9e10), _SPIKE, _EMPTY, steady(1.5e8)],
        _PROW_KEY: [steady(2e9)],
    },
}


def step(name, *, labels=None, annotations=None, **options):
    """A pod of a CI step. Those named hungry, modest and corrupt have a history."""
    plain = pod(name, labels=step_labels("acme") | (labels or {}), **options)
    return merged(plain, {"metadata": {"annotations": annotations}})


def amounts(resources):
    """Requests and limits as numbers, since one quantity has many spellings."""
    return {
        side: {name: parse_quantity(amount) for name, amount in values.items()}
        for side, values in (resources or {}).items()
        if values
    }


def resources_of(admitted):
    return admitted["spec"]["containers"][0]["resources"]


def _with_names_of_its_own(case, number):
    """The cases were recorded one at a time, under the same few names."""
    return json.loads(re.sub(r"\b(acme|unit-run|src|uuid)\b", rf"\g<1>{number}", json.dumps(case)))


def _usage(resource):
    own = [{"key": key, "histograms": histograms} for key, histograms in _HISTORY[resource].items()]
    return usage_file([*own, *(entry for case in RECORDED for entry in case["cache"][resource])])


_VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text())["vectors"]
RECORDED = [_with_names_of_its_own(case, number) for number, case in enumerate(_VECTORS)]
CACHE = cache_files(
    {resource: _usage(resource) for resource in _HISTORY},
    {workload: levels for case in RECORDED for workload, levels in case.get("escalations", {}).items()},
)
