"""The suite's subject when it is given none: the bundled pod-scaler, as a local program."""

import sys
from pathlib import Path

from suites.podscaler.caches import cache_files, steady, step_key, usage_file

MANIFESTS, SAMPLE = (Path(__file__).with_name(name) for name in ("deploy.yaml", "sample.yaml"))


def command(cache):
    """`cache` is a folder, which gets the sample's history."""
    key = step_key("acme", "hungry", "main")
    usage = {"cpu": 2.0, "memory": 2e9}
    files = {name: usage_file([{"key": key, "histograms": [steady(used)]}]) for name, used in usage.items()}
    for path, text in cache_files(files).items():
        (cache / path).parent.mkdir(exist_ok=True)
        (cache / path).write_text(text)
    flags = (
        "--mode=consumer.admission --port={port} --serving-cert-dir={certs} --health-port=0 --metrics-port=0"
    )
    return [sys.executable, "-m", "harness.subjects.podscaler", *flags.split(), f"--cache-dir={cache}"]
