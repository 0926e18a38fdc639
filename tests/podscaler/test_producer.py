"""The producer against a stand-in that evaluates no PromQL. suites/podscaler gives it a real Prometheus."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.subjects.podscaler.command import main
from harness.subjects.podscaler.producer import ranges
from harness.subjects.podscaler.producer.escalating import escalated
from harness.subjects.podscaler.producer.recording import fingerprint
from suites.podscaler.caches import FAMILIES, METRICS, step_labels
from tests.podscaler.support import MEMORY_FILE, RECORDED, serving, using, write_files, write_kubeconfig

RUN = {"labels": step_labels("acme"), "pod": "unit-run", "container": "test", "memory": [[2e9, 100]]}


class Prometheus:
    """Serves each run once, to the query that carries its kind of labels."""

    def __init__(self, runs, *, killed=(), retention="2h or 1GiB"):
        self.runs, self.killed, self.retention = runs, killed, retention
        self.failing, self.served, self.spans, self.authorizations = False, set(), [], set()

    def __call__(self, path, query, headers, body):
        self.authorizations.add(headers["Authorization"])
        if path.endswith("/routes/prometheus-k8s"):
            return 200, {"spec": {"host": headers["Host"]}}
        if path.endswith("/runtimeinfo"):
            return 200, {"data": {"storageRetention": self.retention}}
        if self.failing:
            return 504, {}
        if path.endswith("/query"):
            killed = self.killed if "OOMKilled" in query["query"] else ()
            return 200, {
                "data": {"result": [{"metric": metric(run, 0), "value": [0, "1"]} for run in killed]}
            }
        self.spans.append((query["query"], float(query["start"]), float(query["end"])))
        fresh = query["query"] not in self.served
        self.served.add(query["query"])
        return 200, {"data": {"result": list(self._series(query["query"])) if fresh else []}}

    def _series(self, query):
        resource = "cpu" if "rate(" in query else "memory"
        family = "prowjobs" if "by_prow" in query else "steps" if 'step!=""' in query else "pods"
        for number, run in enumerate(self.runs):
            if resource in run and family == family_of(run["labels"]):
                values = [[number, str(value)] for value, count in run[resource] for _ in range(count)]
                carried = {name: value for name, value in metric(run, number).items() if name in query}
                yield {"metric": carried, "values": values}


def family_of(labels):
    if "created-by-prow" in labels:
        return "prowjobs"
    return "steps" if "ci.openshift.io/metadata.step" in labels else "pods"


def metric(run, number):
    labels = {"label_" + re.sub(r"\W", "_", name): value for name, value in run["labels"].items()}
    return labels | {"namespace": f"ns{number}", "pod": run["pod"], "container": run["container"]}


def produce(folder, prometheus, *flags):
    with serving(prometheus) as address:
        return main(
            [
                "--mode=producer",
                "--produce-once",
                f"--cache-dir={folder}",
                f"--prometheus-url={address}",
                *flags,
            ]
        )


def written(folder, resource):
    found = {}
    for family in FAMILIES:
        usage = json.loads((folder / family / f"{METRICS[resource]}.json").read_text())
        for key, runs in usage["data_by_meta_data"].items():
            found[key] = [usage["data"][str(run["fingerprint"])] for run in runs]
    return found


@pytest.mark.parametrize(
    "case", {json.dumps(case["history"]): case for case in RECORDED}.values(), ids=lambda case: case["id"]
)
def test_it_writes_the_keys_and_histograms_that_the_original_wrote(case, tmp_path):
    assert produce(tmp_path, Prometheus(case["history"])) == 0
    for resource, entries in case["cache"].items():
        assert written(tmp_path, resource) == {entry["key"]: entry["histograms"] for entry in entries}


def test_a_fingerprint_is_the_one_that_prometheus_gives():
    assert fingerprint({}) == 14695981039346656037
    assert fingerprint({"name": "garland, briggs", "fear": "love is not enough"}) == 5799056148416392346


def test_what_failed_is_asked_for_again_and_what_was_fetched_is_not(tmp_path):
    prometheus = Prometheus([RUN], retention="1d")
    prometheus.failing = True
    assert produce(tmp_path, prometheus) == 1
    prometheus.failing = False
    assert produce(tmp_path, prometheus, "--ignore-latest=1h") == produce(tmp_path, prometheus) == 0

    query = json.loads((tmp_path / MEMORY_FILE).read_text())["query"]
    asked = [
        t
        for text, start, end in prometheus.spans
        if text == query
        for t in range(int(start), int(end) + 1, 60)
    ]
    assert asked == list(range(asked[0], asked[-1] + 1, 60))
    assert 24 * 60 <= len(asked) <= 24 * 60 + 5
    assert list(written(tmp_path, "memory").values()) == [["AAEUCQBk"]]


def test_a_run_that_spans_two_cycles_stays_one_run(tmp_path):
    produce(tmp_path, Prometheus([RUN]), "--ignore-latest=1h")
    produce(tmp_path, Prometheus([RUN]))
    assert list(written(tmp_path, "memory").values()) == [["AAEUCQDI"]]  # 200 samples


def test_old_runs_are_forgotten(tmp_path):
    write_files(tmp_path, {name: text.replace("2026-", "2016-") for name, text in using(memory=2e9).items()})
    produce(tmp_path, Prometheus([]), "--max-data-age=876000h")
    assert written(tmp_path, "memory")
    produce(tmp_path, Prometheus([]))
    assert not written(tmp_path, "memory")


def test_a_file_that_cannot_be_read_is_not_written_over(tmp_path, capsys):
    write_files(tmp_path, {MEMORY_FILE: "{cut short"})
    assert produce(tmp_path, Prometheus([RUN])) == 1
    assert (tmp_path / MEMORY_FILE).read_text() == "{cut short"
    assert f"could not update {MEMORY_FILE}: not JSON" in capsys.readouterr().err


def test_prometheus_is_found_by_its_route_and_a_cluster_without_one_is_skipped(tmp_path):
    prometheus, folder = Prometheus([RUN]), tmp_path / "clusters"
    folder.mkdir()
    with serving(prometheus) as good, serving(lambda *_: (404, {})) as bad:
        write_kubeconfig(folder / "a", bad, "plain")
        write_kubeconfig(folder / "b", good, "build01")
        main(["--mode=producer", "--produce-once", f"--cache-dir={tmp_path}", f"--kubeconfig-dir={folder}"])
    assert list(json.loads((tmp_path / MEMORY_FILE).read_text())["ranges_by_cluster"]) == ["build01"]
    assert prometheus.authorizations == {"Bearer t0ken"}
    assert written(tmp_path, "memory")


def test_a_kill_raises_the_level_and_only_a_healthy_answer_lowers_it(tmp_path):
    def levels_after(prometheus):
        produce(tmp_path, prometheus)
        return json.loads((tmp_path / "escalations/v1.json").read_text())

    silent = Prometheus([])
    silent.failing = True
    assert levels_after(Prometheus([], killed=[RUN])) == {"step/unit-run-test": {"memory_level": 1}}
    assert levels_after(silent) == {"step/unit-run-test": {"memory_level": 1}}
    assert levels_after(Prometheus([])) == {}


def test_one_signal_holds_the_other_level_and_levels_have_a_top():
    before = {"a": {"cpu": 2, "memory": 3}, "b": {"cpu": 2, "memory": 1}}
    after = escalated(before, {"a": {"memory"}}, highest=3, may_calm=True)
    assert after == {"a": {"cpu": 2, "memory": 3}, "b": {"cpu": 1}}


@given(st.lists(st.tuples(st.floats(0, 90_000), st.floats(0, 50_000)), max_size=4))
def test_every_instant_of_every_window_is_fetched_exactly_once(windows):
    stored, fetched, wanted = [], [], set()
    for start, length in windows:
        known = ranges.read_ranges(stored)
        spans = list(ranges.missing(ranges.Range(start, start + length), known, 60))
        assert all(span.end - span.start < 549 * 60 for span in spans)
        stored = ranges.written_ranges(known + spans, 60)
        fetched += [t for span in spans for t in range(span.start, span.end + 1, 60)]
        wanted |= {t for t in range(0, 140_001, 60) if start / 60 <= t / 60 <= (start + length) / 60}
    assert sorted(fetched) == sorted(wanted)
