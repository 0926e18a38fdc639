"""Preemption that a person asks for."""

import re
import subprocess
import sys

import pytest
import yaml

from harness import behaviour, gone, scaled
from harness.subjects.armada import PREEMPTIBLE, job, reach, still_running

pytestmark = pytest.mark.conformance


@behaviour("AR-31", "AR-32", "AR-12")
def test_a_manual_preemption_names_the_user_and_the_reason(armada, expect):
    queue = armada.queue()
    (batch,) = queue.start(job("batch", PREEMPTIBLE))
    pod, user = armada.pod_of(batch), batch.event("submitted").job.owner

    queue.preempt(batch, "making room")

    expect.eventually(reach("failed", batch) & gone(pod))
    expect.equal("its last events", batch.decisions[3:], ["preempting", "preempted", "failed"])
    expect.equal(
        "who asked", [batch.event(kind).requestor for kind in ("preempting", "preempted")], [user] * 2
    )
    expect.equal("the reason given", batch.event("preempting").reason, "making room")
    expect.equal("the failure", batch.event("failed").reason, f"Preempted by {user} - making room")

    def status_says_so():
        assert armada.status_of(batch) == "PREEMPTED"

    expect.retrying("its status is PREEMPTED", status_says_so, within=60)


@behaviour("AR-7")
def test_preempting_takes_the_preempt_permission_on_the_queue(armada, expect):
    with armada.target.connect(as_guest=True) as guest:
        guarded = armada.queue("a", everyone_may=("submit", "cancel", "reprioritize", "watch"))
        open_to_all = armada.queue("b", everyone_may=("preempt",))
        (safe,) = guarded.submit(job("safe", PREEMPTIBLE))
        (exposed,) = open_to_all.start(job("exposed", PREEMPTIBLE))
        expect.eventually(reach("running", safe))

        with armada.refusal("UNKNOWN", "lacks permission preempt"):  # not PERMISSION_DENIED, as for submit
            guarded.preempt(safe, by=guest)
        open_to_all.preempt(exposed, by=guest)

    expect.eventually(reach("preempted", exposed))
    armada.settle()
    expect.now(still_running(safe))


@behaviour("AR-18", "AR-20")
def test_a_job_file_can_be_submitted_preempted_and_watched_from_the_command_line(armada, expect, tmp_path):
    def command(*words):
        line = [sys.executable, "-m", "harness", "armada", *words, *armada.target.arguments]
        done = subprocess.run(line, capture_output=True, text=True, timeout=scaled(60))
        assert done.returncode == 0, done.stderr
        return done.stdout

    queue, file = armada.queue(), tmp_path / "jobs.yaml"
    armada.settle()  # a new queue looks absent at first, and the command does not try again
    jobs = [queue.entry(job("batch", PREEMPTIBLE, priority=7))]
    file.write_text(yaml.safe_dump({"queue": queue.name, "jobSetId": armada.job_set, "jobs": jobs}))

    batch = queue.job(re.search(r"Submitted job with id (\w+)", command("submit", str(file)))[1])
    expect.eventually(reach("running", batch))
    command("preempt", "job", queue.name, armada.job_set, batch.id, "from a shell")
    shown = command("watch", queue.name, armada.job_set, "--exit-if-inactive")

    stored = batch.event("submitted").job
    expect.equal("its priority", stored.priority, 7)
    assert f"| JobPreemptedEvent, job id: {batch.id}, user: {stored.owner}\n" in shown
    assert f"Job failed: Preempted by {stored.owner} - from a shell\n" in shown
