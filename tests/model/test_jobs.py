"""Whether a Job with failed indexes can still succeed, against playing its indexes out in every order."""

from itertools import groupby, permutations

from hypothesis import given
from hypothesis import strategies as st

from harness.model.jobs import failed_indexes, is_doomed

COMPLETIONS = 5
some_indexes = st.sets(st.integers(0, COMPLETIONS - 1), min_size=1)
counts = st.integers(1, COMPLETIONS)
rules = st.tuples(some_indexes, st.none() | counts) | st.tuples(st.none(), counts)


def written(indexes):
    runs = [
        [each for _, each in run] for _, run in groupby(enumerate(sorted(indexes)), lambda at: at[1] - at[0])
    ]
    return ",".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def succeeds(order, policy):
    """The controller looks for failure first, so the last index to end cannot meet the policy."""
    done = set(order[:-1])
    return any(len(done & (wanted or done)) >= (count or len(wanted)) for wanted, count in policy)


@given(some_indexes, st.lists(rules, max_size=2))
def test_a_job_is_doomed_when_no_order_of_its_other_indexes_meets_a_rule(failed, policy):
    spec = [
        {"succeededIndexes": wanted and written(wanted), "succeededCount": count} for wanted, count in policy
    ]
    job = {
        "spec": {"completions": COMPLETIONS, "successPolicy": {"rules": spec}},
        "status": {"failedIndexes": written(failed)},
    }
    others = permutations(set(range(COMPLETIONS)) - failed)

    assert failed_indexes(job) == failed
    assert is_doomed(job) == (not any(succeeds(order, policy) for order in others))


def test_a_job_with_no_failed_index_is_not_doomed():
    assert not is_doomed({"spec": {"completions": 1}, "status": {"failedIndexes": ""}})
