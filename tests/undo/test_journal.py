import os
import signal
import stat
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.kube import ApiError, Unreachable
from harness.undo import Delete, DeleteAll, Journal, Patch, Reconnect, RemoveTaint, Start, recovery
from harness.undo.file import journal_directory, read_journal

SAMPLE = Path(__file__).with_name("journal-v1.jsonl")
SCHEDULER = Start("component", "kube-scheduler")
SHOP = Delete("Namespace", "shop")


@pytest.fixture
def world(tmp_path, monkeypatch):
    """A provider and an API that only remember what they were asked, in one order."""
    monkeypatch.setenv("KUBE_HARNESS_STATE", str(tmp_path / "state"))
    world = Mock()
    world.running.configure_mock(provider="native", name="kept", kubeconfig=tmp_path, context=None)
    world.api.server = "https://127.0.0.1:40001"
    world.api.refresh.side_effect = ApiError(404, {})
    monkeypatch.setattr(recovery, "_find", lambda address: world.running)
    monkeypatch.setattr(recovery, "Api", lambda *arguments: world.api)
    return world


def journal_with(world, *steps):
    journal = Journal(world.running, world.api)
    for step in steps:
        journal.add(step)
    return journal


def killed(journal):
    journal._file.release()  # what the kernel does


def done(world):
    return [name for name, *_ in world.mock_calls if name not in ("api.refresh", "api.close")]


def on_disk():
    return [step for path in journal_directory().glob("*") for step in read_journal(path)[1].values()]


def test_the_undo_is_on_disk_and_private_before_the_block_runs(world):
    with journal_with(world).undoing(SCHEDULER):
        assert on_disk() == [SCHEDULER]
        assert [stat.S_IMODE(path.stat().st_mode) for path in journal_directory().iterdir()] == [0o600]
        assert not done(world)
    world.running.set_component.assert_called_once_with("kube-scheduler", running=True)
    assert not on_disk()


def test_a_change_whose_undo_cannot_be_saved_is_refused(world, tmp_path):
    (tmp_path / "state").write_text("a file, where a directory should be")
    with (
        pytest.raises(HarnessError, match="refused, because its undo"),
        journal_with(world).undoing(SCHEDULER),
    ):
        pytest.fail("the fault began")


@pytest.mark.parametrize("ending", [AssertionError, KeyboardInterrupt])
def test_the_undo_runs_however_the_block_ends(world, ending):
    with pytest.raises(ending), journal_with(world).undoing(SCHEDULER):
        raise ending
    assert done(world) == ["running.set_component"]


def test_machinery_is_mended_first_and_the_rest_newest_first(world):
    journal_with(world, SCHEDULER, SHOP, Patch("Node", "worker-1", {"spec": {}})).unwind()
    assert done(world) == ["running.set_component", "api.patch", "api.delete"]
    assert not list(journal_directory().iterdir())


@pytest.fixture
def handle():
    """Set a signal's handler for one test. A background job begins with SIGINT ignored."""
    with ExitStack() as stack:
        yield lambda number, handler: stack.callback(signal.signal, number, signal.signal(number, handler))


def test_a_signal_that_is_ignored_does_not_swallow_a_later_one(world, handle):
    handle(signal.SIGINT, signal.SIG_IGN)
    handle(signal.SIGTERM, signal.default_int_handler)
    world.running.set_component.side_effect = lambda *_, **__: [
        signal.raise_signal(number) for number in (signal.SIGINT, signal.SIGTERM)
    ]
    with pytest.raises(KeyboardInterrupt):
        journal_with(world, SHOP, SCHEDULER).unwind()
    assert done(world) == ["running.set_component", "api.delete"]


def test_a_signal_waits_until_the_undoing_is_over(world, handle):
    handle(signal.SIGINT, signal.default_int_handler)
    world.running.set_component.side_effect = lambda *_, **__: os.kill(os.getpid(), signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        journal_with(world, SHOP, SCHEDULER).unwind()
    assert done(world) == ["running.set_component", "api.delete"]


def test_a_passing_error_is_retried_and_a_missing_object_is_none(world):
    world.api.patch.side_effect = [Unreachable("down"), ApiError(409, {}), ApiError(404, {})]
    journal_with(world, Patch("Node", "worker-1", {"spec": {}})).unwind()
    assert (world.api.patch.call_count, on_disk()) == (3, [])


def test_a_step_that_fails_stops_no_other_and_is_left_for_cleanup(world):
    world.running.set_component.side_effect = [HarnessError("no engine"), None]
    with pytest.raises(HarnessError, match="start kube-scheduler: no engine"):
        journal_with(world, SHOP, SCHEDULER).unwind()
    assert on_disk() == [SCHEDULER]
    assert recovery.recover() == ["Undone on kept: start kube-scheduler"]


def test_cleanup_finishes_a_killed_run_once(world):
    killed(journal_with(world, SHOP, SCHEDULER))
    assert recovery.recover() == [
        "Undone on kept: start kube-scheduler",
        "Undone on kept: delete Namespace shop",
    ]
    assert recovery.recover() == []
    assert done(world) == ["running.set_component", "api.delete"]


def test_cleanup_leaves_a_live_run_s_fault_even_if_a_killed_run_made_the_same(world):
    killed(journal_with(world, SCHEDULER))
    with journal_with(world).undoing(SCHEDULER):
        assert recovery.recover() == []
        assert (done(world), on_disk()) == ([], [SCHEDULER])


def test_cleanup_spares_a_later_cluster_of_the_same_name(world):
    killed(journal_with(world, SHOP))
    world.api.server = "https://127.0.0.1:40002"
    assert (recovery.recover(), done(world), on_disk()) == ([], [], [])


def test_cleanup_refuses_a_kubeconfig_that_now_leads_elsewhere(world):
    world.running.provider = "existing"
    killed(journal_with(world, SHOP))
    world.api.server = "https://127.0.0.1:40002"
    with pytest.raises(HarnessError, match="now leads to"):
        recovery.recover()
    assert (done(world), on_disk()) == ([], [SHOP])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [('"version": 1', '"version": 2', "format 2, which is newer"), ("Reconnect", "Dance", ":8: .* damaged")],
)
def test_a_journal_that_cannot_be_read_is_kept_and_blocks_no_other(world, old, new, complaint):
    killed(journal_with(world, SCHEDULER))
    unreadable = journal_directory() / "9.jsonl"
    unreadable.write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(HarnessError, match=complaint):
        recovery.recover()
    assert unreadable.exists()
    assert done(world) == ["running.set_component"]


def test_version_1_still_reads():
    address, steps = read_journal(SAMPLE)
    assert address.name == "kept"
    assert list(steps.values()) == [
        Delete("Namespace", "shop", api_version="v1"),
        Patch("Node", "worker-1", {"spec": {"unschedulable": None}}),
        RemoveTaint("worker-1", "fault"),
        DeleteAll("Pod", "shop", "app=flood"),
        Reconnect("worker-2"),
        Start("component", "kube-apiserver"),
    ]


@given(st.integers(0, SAMPLE.stat().st_size))
def test_a_journal_cut_anywhere_gives_every_whole_line(size):
    kept = SAMPLE.read_bytes()[:size]
    with tempfile.NamedTemporaryFile() as file:
        file.write(kept)
        file.flush()
        _, steps = read_journal(Path(file.name))
    whole = kept[: kept.rfind(b"\n") + 1]
    assert len(steps) == whole.count(b'"add"') - whole.count(b'"done"')
