"""Judges a history that is still being recorded."""

import time

from harness.checkers.core import run
from harness.checkers.core.checker import LAG_SECONDS
from harness.clock import scaled
from harness.errors import Inconclusive
from harness.history import Recorder
from harness.verdict import Verdict

_MOST_EXTENSIONS = 5  # a cluster may never stop preempting


def judge_live(recorder: Recorder) -> run.Judgement:
    """Judge what a recorder that has caught up holds, but blame no preemption for being cut in half.

    The scheduler marks its victims one by one, even after the preemptor is bound, and names it afterwards.
    """
    for _ in range(_MOST_EXTENSIONS):
        cut = recorder.now()
        judgement = run.judge(recorder.history())
        if all(finding.verdict == Verdict.PASSED for finding in judgement.findings):
            return judgement
        with recorder.follow() as cursor:
            whole_at = cursor.state.preempted_at + scaled(LAG_SECONDS)
        if whole_at <= cut:
            return judgement
        time.sleep(max(whole_at - recorder.now(), 0))
        try:
            recorder.catch_up()
        except Inconclusive:
            return judgement
        # On a quiet cluster nothing else would show that the scheduler has had its time.
        recorder.note("step", {"title": "Waited for the scheduler to finish preempting"})
    return run.judge(recorder.history())
