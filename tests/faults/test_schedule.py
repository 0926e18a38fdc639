import tempfile
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import faults
from harness.errors import HarnessError
from harness.faults.fault import Fault
from harness.faults.schedule import Round, generate_schedule, mixable, read_schedule, write_schedule

SAMPLE = Path(__file__).with_name("schedule-v1.json")
MAIN, LESSER = ([name for name, one in mixable().items() if one.mix == mix] for mix in ("main", "lesser"))


def generated(seed, available):
    return generate_schedule(seed, [one for name, one in mixable().items() if name in available])


def test_a_seed_gives_the_schedule_that_it_gave_when_released():
    assert list(islice(generated(7, MAIN + LESSER), 24)) == read_schedule(SAMPLE.with_name("seed-7.json"))


@settings(max_examples=40)
@given(st.integers(), st.lists(st.sampled_from(MAIN + LESSER), min_size=1, unique=True))
def test_a_seed_always_gives_the_same_and_the_file_gives_it_back(seed, available):
    rounds = list(islice(generated(seed, available), len(MAIN)))
    assert rounds == list(islice(generated(seed, available), len(MAIN)))
    assert set(available) & set(MAIN) <= {name for one in rounds for name in one.faults} <= set(available)
    with tempfile.TemporaryDirectory() as directory:
        write_schedule(Path(directory, "schedule.json"), seed, rounds)
        assert read_schedule(Path(directory, "schedule.json")) == rounds


def test_seeds_differ():
    assert list(islice(generated(1, MAIN), 5)) != list(islice(generated(2, MAIN), 5))


def test_every_name_is_a_fault():
    assert all(isinstance(getattr(faults, name), Fault) for name in MAIN + LESSER)


def test_version_1_still_reads():
    assert read_schedule(SAMPLE) == [
        Round(["priority_flood", "node_loss"], 41, 2.5),
        Round(["pod_kill"], 0, 1),
    ]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"version": 1', '"version": 2', ":1: schedule format 2 is newer"),
        ('"rounds"', '"round"', "needs `version: 1` and 1 to"),
        ("pod_kill", "recover", ":3: `faults` takes any of"),
        ("pod_kill", "meteor", "no plugin adds 'meteor'"),
        ("priority_flood", "partition", ":2: `faults` takes any of"),
        ("2.5", "-1", ":2: `seconds` must be"),
        ('"pick": 0', '"node": 0', ":3: a round has"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_line(tmp_path, old, new, complaint):
    (tmp_path / "bad.json").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(HarnessError, match=complaint):
        read_schedule(tmp_path / "bad.json")
