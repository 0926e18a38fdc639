import codecs
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import deployment, pod
from harness.errors import HarnessError
from harness.history import HistoryWriter, Record, open_history
from harness.history.redaction import redact

SAMPLE = Path(__file__).with_name("format-1.jsonl")
TEXT = SAMPLE.read_bytes()
WHOLE = list(open_history(SAMPLE))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("history") / "h.jsonl"

    def read(data):
        path.write_bytes(data)
        return list(open_history(path))

    return read


def test_format_1_opens_whole():
    assert [record.type for record in WHOLE] == ["listed", "note", "added", "modified", "gap", "deleted"]
    assert WHOLE[3].body["spec"] == {"nodeName": "worker-1"}
    assert open_history(SAMPLE).about["title"] == "sample"


@given(st.lists(st.dictionaries(st.text(), st.text()), max_size=5))
def test_what_is_written_reads_back(tmp_path_factory, bodies):
    path = tmp_path_factory.getbasetemp() / "round-trip.jsonl"
    records = [Record(float(at), "note", "topic", body) for at, body in enumerate(bodies)]
    writer = HistoryWriter(path, {})
    writer.append(records)
    writer.finish(9)

    assert list(open_history(path)) == records


def test_a_bom_crlf_and_blank_lines_change_nothing(read):
    assert read(codecs.BOM_UTF8 + TEXT.replace(b"\n", b"\r\n\r\n")) == WHOLE


@given(st.integers(TEXT.index(b"\n"), len(TEXT) - 2))
def test_a_history_cut_anywhere_is_a_prefix_that_ends_in_a_gap(read, size):
    *records, last = read(TEXT[:size])

    assert records == WHOLE[: len(records)]
    assert (last.type, last.body["reason"]) == ("gap", "the history was cut short")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (TEXT.replace(b'"type":"added"', b'"type":added'), ":4: corrupt record"),
        (TEXT.replace(b'"uid":"n",', b""), ":2: corrupt record: it lacks 'uid'"),
        (TEXT.replace(b'"version":1', b'"version":2'), "format 2, which is newer"),
        (TEXT + TEXT, ":9: text after the end"),
        (TEXT.decode().encode("utf-16"), "UTF-16"),
        (b"", ":1: not a kube-harness history"),
    ],
    ids=["bad json", "missing key", "newer", "two histories", "utf-16", "empty"],
)
def test_a_bad_history_is_refused_with_the_cause(read, data, words):
    with pytest.raises(HarnessError, match=words):
        read(data)


@pytest.mark.parametrize("build", [pod, deployment])
def test_no_place_for_a_credential_is_recorded(build):
    probe = {"httpGet": {"httpHeaders": [{"name": "Authorization", "value": "hunter2"}]}}
    main = {
        "name": "main",
        "env": [{"name": "A", "value": "hunter2"}],
        "args": ["hunter2"],
        "livenessProbe": probe,
    }
    volume = {"name": "data", "csi": {"volumeAttributes": {"password": "hunter2"}}}
    obj = build(
        "web", spec={"containers": [main | {"resources": {"requests": {"cpu": "1"}}}], "volumes": [volume]}
    )
    obj["metadata"]["annotations"] = {
        "kubectl.kubernetes.io/last-applied-configuration": "hunter2",
        "token": "hunter2",
    }

    recorded = json.dumps(redact(obj["kind"], obj))

    assert "hunter2" not in recorded
    assert '"cpu": "1"' in recorded


def test_a_webhook_is_recorded_with_what_it_matches_and_not_its_address():
    matching = {"name": "scaler.example", "rules": [{"resources": ["pods"]}], "objectSelector": {}}
    secret = {"clientConfig": {"url": "https://x/hunter2"}, "matchConditions": [{"expression": "hunter2"}]}
    kind = "MutatingWebhookConfiguration"
    configuration = {"kind": kind, "metadata": {"name": "scaler"}, "webhooks": [matching | secret]}
    assert redact(kind, configuration)["webhooks"] == [matching]
