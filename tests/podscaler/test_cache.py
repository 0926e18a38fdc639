import asyncio
import json
import os
from pathlib import Path

import pytest

from harness.subjects.podscaler.cache import following, table
from harness.subjects.podscaler.cache.store import Folder
from suites.podscaler.caches import cache_files, steady, step_key, usage_file
from tests.podscaler.support import KEY, MEMORY_FILE, Files, Webhook, resources_of, step_pod, using

NOT_A_NUMBER, EMPTY, NEGATIVE, SPIKE = "AAH/AABk", "AAA=", "AAHsCABk", "AAIyCABjPAkAAQ=="


def memory_given(webhook):
    return resources_of(webhook.admit(step_pod({"memory": "1Gi"})))["requests"]["memory"]


def only_steps(*histograms, others=0):
    entries = [{"key": step_key("other", str(n), "c"), "histograms": [steady(3e8)]} for n in range(others)]
    return {MEMORY_FILE: json.dumps(usage_file([{"key": KEY, "histograms": histograms}, *entries]))}


def test_a_kept_sample_of_the_format_still_reads():
    folder = Path(__file__).with_name("samples")
    files = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.json")}
    assert memory_given(Webhook(files)) == "3656250Ki"  # 2.08e9 bytes, a fifth more, and one level up


@pytest.mark.parametrize("corrupt", [None, NOT_A_NUMBER, EMPTY, NEGATIVE, SPIKE, steady(2.1e10)])
def test_a_corrupt_histogram_goes_and_the_rest_stay(corrupt):
    webhook = Webhook(only_steps(corrupt, steady(2e9)))
    assert memory_given(webhook) == "2437500Ki"
    (entry,) = [one for one in webhook.logs if "removed_histograms" in one]
    assert [entry[f"removed_{what}"] for what in ("corrupt_values", "orphan_refs", "histograms")] == [1, 1, 0]


def test_a_repair_counts_what_it_removes():
    usage = usage_file([{"key": KEY, "histograms": [steady(2e9)]}])
    usage["data"]["77"] = steady(3e9)
    usage["data_by_meta_data"] |= {"{}": [{"fingerprint": 5}, None], "not even a key": None}
    (entry,) = [one for one in Webhook({MEMORY_FILE: json.dumps(usage)}).logs if "removed_histograms" in one]
    assert [entry[f"removed_{what}"] for what in ("meta_keys", "orphan_refs", "histograms")] == [2, 2, 1]


def test_every_family_counts():
    files = cache_files({}) | only_steps(steady(2e9))
    files["pods/container_memory_working_set_bytes.json"] = json.dumps(
        usage_file([{"key": step_key("other", "p", "c"), "histograms": [steady(5e9)]}])
    )
    assert memory_given(Webhook(files)) == "2437500Ki"


def test_a_key_with_a_workload_class_never_matches():
    key = json.dumps(json.loads(KEY) | {"workload_class": "tests"})
    assert (
        memory_given(
            Webhook(cache_files({"memory": usage_file([{"key": key, "histograms": [steady(2e9)]}])}))
        )
        == "1Gi"
    )


def test_a_file_saved_with_a_byte_order_mark_reads_the_same():
    assert (
        memory_given(Webhook({MEMORY_FILE: "\ufeff" + only_steps(steady(2e9))[MEMORY_FILE]})) == "2437500Ki"
    )


@pytest.mark.parametrize(
    "content",
    ["", "{", "[]", "{}", '{"data": 3}', '{"data": {"1": NaN}}', None]
    + [only_steps(*histograms)[MEMORY_FILE] for histograms in ([None], ["!", steady(3e9)], [7])],
)
def test_a_reload_keeps_the_last_good_content(content):
    webhook = Webhook(only_steps(steady(2e9)))
    webhook.files.clear()
    webhook.files.update({} if content is None else {MEMORY_FILE: content})
    webhook.reload()
    assert memory_given(webhook) == "2437500Ki"

    webhook.files.update(only_steps(steady(3e9)))
    webhook.reload()
    assert memory_given(webhook) == "3609375Ki"


def test_a_large_file_is_read_by_another_process_to_the_same_effect(monkeypatch):
    monkeypatch.setattr(table, "_LARGEST_FILE_PARSED_IN_PROCESS", 2**16)
    webhook = Webhook(only_steps(steady(2e9), None, others=500))
    assert memory_given(webhook) == "2437500Ki"
    assert any(entry.get("removed_corrupt_values") == 1 for entry in webhook.logs)

    webhook.files.update(only_steps("!", others=500))
    webhook.reload()
    assert memory_given(webhook) == "2437500Ki"
    assert any("histogram 1 cannot be decoded" in entry.get("error", "") for entry in webhook.logs)


def test_a_broken_file_of_escalations_means_none():
    webhook = Webhook(using(memory=2e9, escalations={"step/unit-run-test": {"memory_level": 1}}))
    assert memory_given(webhook) == "3656250Ki"
    webhook.files["escalations/v1.json"] = '{"step/unit-run-test": {"memory_level": "high"}}'
    webhook.reload()
    assert memory_given(webhook) == "2437500Ki"


def test_a_file_is_read_only_when_it_has_changed_and_then_holds_still():
    class Changing(Files):
        def revision(self, name):
            return next(revisions)

    revisions, store = iter([1, 1, 1, 2, 3]), Changing(file="first")
    file = following.FollowedFile(store, "file", bytes.decode, empty="")
    file.refresh()
    store["file"] = "second"
    assert (file.refresh(), file.refresh(), file.value) == (True, False, "first")


def test_a_file_that_is_missing_at_the_start_gets_three_tries(monkeypatch):
    async def pause(seconds):
        pauses.append(seconds)
        store.update({"late": "here"} if len(pauses) == 2 else {})

    pauses, store = [], Files()
    monkeypatch.setattr(asyncio, "sleep", pause)
    files = [following.FollowedFile(store, name, bytes.decode, empty="") for name in ("late", "never")]
    asyncio.run(following.load(files))
    assert (pauses, [file.value for file in files]) == ([1, 2], ["here", ""])


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError("no space left")

    folder = Folder(tmp_path)
    folder.write("a/b.json", b"old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="no space"):
        folder.write("a/b.json", b"new")
    assert {path.name: path.read_bytes() for path in (tmp_path / "a").iterdir()} == {"b.json": b"old"}
