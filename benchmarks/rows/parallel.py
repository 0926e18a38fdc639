"""The whole conformance suite on four clusters at once, beside the same on one.

It runs on `native`, from starting the clusters to writing the Allure page, and lists the slowest tests.
"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import psutil
import yaml

from benchmarks.measuring import ROOT, Row, compared

FOUR_WORKERS = ("-n", "4", "--dist", "loadfile", "--no-loadscope-reorder")


class Test(NamedTuple):
    seconds: float
    name: str
    behaviours: frozenset[str]


class Run(NamedTuple):
    seconds: float
    busy_cores: float
    peak_mib: int  # of the largest pytest process
    tests: list[Test]


def run_suite(*options: str) -> Run:
    with tempfile.TemporaryDirectory() as reports, tempfile.TemporaryFile("w+") as log:
        results = Path(reports, "results.xml")
        command = [sys.executable, "-m", "harness", "run", "--cluster-provider=native", "--cluster-strict"]
        command += [f"--cluster-reports={reports}", f"--junitxml={results}", *options]
        began, peak = time.perf_counter(), 0
        psutil.cpu_percent()
        process = psutil.Popen(command, stdout=log, stderr=log, cwd=ROOT)
        while process.poll() is None:
            with suppress(psutil.Error):
                workers = [child for child in process.children() if "-u" in child.cmdline()]
                peak = max(peak, *(each.memory_info().rss for each in (process, *workers)))
            with suppress(psutil.TimeoutExpired):
                process.wait(1)
        seconds, busy = time.perf_counter() - began, psutil.cpu_percent() * psutil.cpu_count() / 100
        if process.returncode:
            log.seek(0)
            sys.exit(f"the suite failed:\n{log.read()[-8000:]}")
        return Run(seconds, round(busy, 2), peak >> 20, tests_in(results))


def tests_in(results: Path) -> list[Test]:
    return [
        Test(
            float(case.attrib["time"]),
            case.attrib["name"],
            frozenset(one.attrib["value"] for one in case.iterfind("properties/property[@name='behaviour']")),
        )
        for case in ElementTree.parse(results).iter("testcase")
    ]


def upstream_conformance() -> set[str]:
    files = yaml.safe_load((ROOT / "scripts/upstream_tests.yaml").read_text())
    return {
        name for tests in files.values() for title, ids in tests.items() if "(C)" in title for name in ids
    }


def measure() -> Row:
    parallel, serial = run_suite(*FOUR_WORKERS), run_suite()
    upstream = upstream_conformance()
    matching = [test for test in serial.tests if test.behaviours & upstream]
    return compared(parallel.seconds, serial.seconds) | {
        "tests": len(serial.tests),
        "busy_cores": {"ours": parallel.busy_cores, "peer": serial.busy_cores},
        "peak_mib": {"ours": parallel.peak_mib, "peer": serial.peak_mib},
        "slowest": [
            {"seconds": round(test.seconds, 1), "behaviours": sorted(test.behaviours), "test": test.name}
            for test in sorted(serial.tests, reverse=True)[:10]
        ],
        "upstream_conformance": {
            "behaviours": len(upstream),
            "tests": len(matching),
            "seconds": round(sum(test.seconds for test in matching), 1),
        },
    }
