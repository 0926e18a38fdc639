"""Each chaos scenario fails, and for the right reason, once its workload or its cluster is broken."""

import re
import subprocess
import sys
from collections import defaultdict
from xml.etree import ElementTree

import pytest

from harness.bundled import SUITES
from harness.clock import scaled
from harness.providers import native

pytestmark = [pytest.mark.live, pytest.mark.slow]

NO_QUOTAS = "broken/no-quota-admission"
FAIL_CLOSED = (
    "    policy = [{'op': 'replace', 'path': '/webhooks/0/failurePolicy', 'value': 'Fail'}]\n"
    "    cluster.api.patch(scaler.webhook, policy, style='json')\n"
    "    with load.admissions("
)

# The file, words of the test's name, a change to its source or a profile, and what the failure must say.
CASES = [
    ("drain", "loses_no_request", ("shutdown_delay=5", "shutdown_delay=0"), "failed requests is 0"),
    ("drain", "loses_no_request", ("min_available=2", "min_available=0"), "at least 2 of the pods"),
    ("drain", "still_loses", ("shutdown_delay=0", "shutdown_delay=8"), "requests were answered"),
    ("priority", "default_class", ("default=True", "default=False"), "is preempted"),
    ("priority", "flood", ("CRITICAL = 1_000_000", "CRITICAL = 500"), "PreemptionByScheduler"),
    ("eviction", "order", ('requests={"memory": "100Mi"}, ', ""), "TerminationByKubelet"),
    ("node_loss", "met_again", ("slots=3", "slots=1"), "1 of 2 Ready"),
    ("webhook", "fail_closed", ('"labels": STRICTLY_SCALED}', '"labels": {}}'), "was accepted"),
    ("webhook", "fail_open", ("    with load.admissions(", FAIL_CLOSED), "failed calling webhook"),
    ("quota", "holds", NO_QUOTAS, "quota"),
    ("mix", "random_mix", NO_QUOTAS, "past the 4 that the quota jobs allows"),
]


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """Each selected case's JUnit entry. Cases that can share a cluster run together."""
    if obstacle := native.obstacle():
        pytest.skip(obstacle)
    folder = tmp_path_factory.mktemp("damaged")
    selections = defaultdict(list)
    for number in [
        item.callspec.params["number"] for item in request.session.items if item.path == request.path
    ]:
        file, words, damage, _ = CASES[number]
        source = (SUITES / "chaos" / f"test_{file}.py").read_text()
        test = re.search(rf"def (test_\w*{words}\w*)", source)[1]
        if not isinstance(damage, str):
            assert damage[0] in source
            source, damage = source.replace(*damage, 1), "default"
        (folder / f"test_{number}.py").write_text(source)
        selections[damage].append(f"test_{number}.py::{test}")
    entries = {}
    for profile, tests in selections.items():
        options = ["--cluster-provider=native", f"--cluster-profile={profile}", "--chaos-duration=5s"]
        command = [sys.executable, "-m", "pytest", *tests, *options, "--junitxml=junit.xml"]
        subprocess.run(command, cwd=folder, timeout=scaled(900))
        entries |= {
            one.get("classname"): one for one in ElementTree.parse(folder / "junit.xml").iter("testcase")
        }
    return entries


@pytest.mark.parametrize("number", range(len(CASES)), ids=[case[1] for case in CASES])
def test_the_scenario_fails(outcomes, number):
    entry = outcomes[f"test_{number}"]
    assert entry.find("properties/property[@name='verdict']").get("value") == "failed"
    assert CASES[number][-1] in entry.find("failure").text
