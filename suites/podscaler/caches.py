"""Cache files written from the documented format, with no help from the program that reads them."""

import base64
import json
from collections.abc import Iterable, Mapping

FAMILIES = ("prowjobs", "pods", "steps")
METRICS = {"cpu": "container_cpu_usage_seconds_total", "memory": "container_memory_working_set_bytes"}

Entries = Iterable[Mapping]  # each is {"key": text, "histograms": [base64, ...]}


def steady(sample: float, count: int = 100) -> str:
    """The histogram of a run that used the same all along. `sample` has at most two significant digits."""
    digits, exponent = f"{sample:.1e}".replace(".", "").split("e")
    return base64.b64encode(bytes([0, 1, int(digits), int(exponent) % 256, 0, count])).decode()


def step_labels(org: str) -> dict[str, str]:
    parts = {"org": org, "repo": "widget", "branch": "main", "target": "unit", "step": "run"}
    return {"created-by-ci": "true"} | {
        f"ci.openshift.io/metadata.{name}": part for name, part in parts.items()
    }


def step_key(org: str, pod: str, container: str) -> str:
    """The key of a pod that has `step_labels(org)`."""
    source = {"org": org, "repo": "widget", "branch": "main"}
    return json.dumps(
        {"api_metadata": source, "target": "unit", "step": "run", "pod": pod, "container": container}
    )


def usage_file(entries: Entries) -> dict:
    data, index = {}, {}
    for entry in entries:
        for histogram in entry["histograms"]:
            data[str(len(data) + 1)] = histogram
            run = {"fingerprint": len(data), "added": "2026-01-01T00:00:00Z"}
            index.setdefault(entry["key"], []).append(run)
    return {"query": "", "ranges_by_cluster": {}, "data": data, "data_by_meta_data": index}


def cache_files(usage: Mapping[str, dict], escalations: Mapping | None = None) -> dict[str, str]:
    """Text by path, from a usage file for each resource.

    Every family gets the same, because the original keeps only the one that it happens to read last.
    """
    files = {"escalations/v1.json": json.dumps(escalations or {})}
    for resource, metric in METRICS.items():
        text = json.dumps(usage.get(resource) or usage_file([]))
        files |= {f"{family}/{metric}.json": text for family in FAMILIES}
    return files
