import subprocess
import sys
from pathlib import Path

import pytest

from harness.bundled import SUITES
from harness.clock import scaled
from harness.history import open_history
from harness.providers import native


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("--chaos-duration=soon", "is not a time"),
        ("--chaos-duration=nan", "is not a time"),
        ("--chaos-duration=25h", "is not a time"),
        ("--chaos-abort-error-rate=20", "is not a share"),
        ("--chaos-replay=absent.json", "absent.json"),
    ],
)
def test_a_bad_option_is_refused_before_anything_starts(pytester, option, complaint):
    with pytest.raises(pytest.UsageError, match=complaint):
        pytester.parseconfigure(option)


@pytest.mark.parametrize(("text", "seconds"), [("45", 45), ("90s", 90), ("10m", 600), ("0.5h", 1800)])
def test_a_duration_may_have_a_unit(pytester, text, seconds):
    assert pytester.parseconfig(f"--chaos-duration={text}").option.chaos_duration == seconds


@pytest.mark.live
@pytest.mark.slow
def test_a_replayed_schedule_is_followed_until_the_error_rate_aborts_the_run(tmp_path):
    if obstacle := native.obstacle():
        pytest.skip(obstacle)
    command = [sys.executable, "-m", "pytest", SUITES / "chaos/test_mix.py", SUITES / "chaos/test_quota.py"]
    command += ["--cluster-provider=native", f"--cluster-reports={tmp_path}", "--chaos-abort-error-rate=5%"]
    command.append(f"--chaos-replay={Path(__file__).with_name('schedule-v1.json')}")

    run = subprocess.run(command, capture_output=True, text=True, timeout=scaled(300))

    assert run.returncode == 1, run.stdout
    assert "requests of web traffic failed, which is over 5%" in run.stdout
    (history,) = tmp_path.glob("history/*")  # the second test never began
    notes = [record for record in open_history(history) if record.kind in ("fault", "abort")]
    assert [(note.body.get("name"), note.body.get("phase")) for note in notes] == [
        ("priority flood", "start"),
        ("node loss", "start"),
        (None, None),
        ("node loss", "end"),
        ("priority flood", "end"),
    ]
