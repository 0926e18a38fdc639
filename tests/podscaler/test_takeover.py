"""Going on with a cache that another producer wrote, and leaving one that the original can go on with."""

import json
import time
from pathlib import Path

import pytest

from harness.subjects.podscaler.producer.ranges import seconds_of, timestamp
from tests.podscaler.support import MEMORY_FILE, Webhook, resources_of, step_pod, write_files
from tests.podscaler.test_producer import RUN, Prometheus, produce

# Written by the original's producer (openshift/ci-tools 52352cd) from a real Prometheus, for one pod of each
# family that used 2.05 cores and 2.05e9 bytes. The requests below are those that its webhook then gave.
ORIGINAL = Path(__file__).with_name("original")
RELEASED = Path(__file__).parents[1] / "compatibility/567362a/cache"


def usage_in(folder):
    return {str(file.relative_to(folder)): json.loads(file.read_text()) for file in folder.glob("*/c*.json")}


def fetched_until_an_hour_ago(source, folder, *clusters):
    """The original writes nanoseconds, and its ranges are not on whole minutes."""
    end = int(time.time()) // 60 * 60 - 3600
    span = {"start": "2020-01-01T00:00:00Z", "end": timestamp(end + 7).replace("Z", ".123456789Z")}
    ranges = {"ranges_by_cluster": {cluster: [span] for cluster in clusters}}
    write_files(folder, {name: json.dumps(usage | ranges) for name, usage in usage_in(source).items()})
    return end


def test_the_webhook_reads_what_the_original_wrote():
    webhook = Webhook({name: json.dumps(usage) for name, usage in usage_in(ORIGINAL).items()})
    admitted = webhook.admit(step_pod({"cpu": "1", "memory": "1Gi"}))
    assert resources_of(admitted) == {"requests": {"cpu": "2494m", "memory": "2437500Ki"}}


def test_the_queries_are_spelled_as_the_original_spells_them(tmp_path):
    produce(tmp_path, Prometheus([]))
    ours, theirs = ({n: usage["query"] for n, usage in usage_in(f).items()} for f in (tmp_path, ORIGINAL))
    assert ours == theirs
    assert len(ours) == 6


@pytest.mark.parametrize("source", [ORIGINAL, RELEASED], ids=["original", "released"])
@pytest.mark.parametrize("cluster", ["default", "build01"])
def test_nothing_that_is_on_record_is_fetched_again(source, cluster, tmp_path):
    end, prometheus = fetched_until_an_hour_ago(source, tmp_path, cluster), Prometheus([])

    assert produce(tmp_path, prometheus) == 0

    assert [start for _, start, _ in prometheus.spans] == [end + 60] * 6
    assert [list(usage["ranges_by_cluster"]) for usage in usage_in(tmp_path).values()] == [[cluster]] * 6


def test_an_unnamed_prometheus_is_refused_where_it_could_be_either_of_two(tmp_path, capsys):
    fetched_until_an_hour_ago(ORIGINAL, tmp_path, "build01", "build02")
    before = usage_in(tmp_path)

    assert produce(tmp_path, Prometheus([RUN])) == 1

    assert usage_in(tmp_path) == before
    assert "it records the clusters build01, build02: say which this is" in capsys.readouterr().err


def test_a_range_ends_where_the_original_should_take_its_next_sample(tmp_path):
    prometheus = Prometheus([])
    produce(tmp_path, prometheus)
    (span,) = usage_in(tmp_path)[MEMORY_FILE]["ranges_by_cluster"]["default"]
    assert 59.9 < seconds_of(span["end"]) - prometheus.spans[-1][2] < 60


def test_a_run_is_dated_by_the_end_of_the_range_that_it_was_found_in(tmp_path):
    prometheus = Prometheus([RUN], retention="1d")
    produce(tmp_path, prometheus)
    usage = usage_in(tmp_path)[MEMORY_FILE]
    ((run,),) = usage["data_by_meta_data"].values()
    assert seconds_of(run["added"]) == next(
        end for query, _, end in prometheus.spans if query == usage["query"]
    )
