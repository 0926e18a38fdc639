"""Keep recorded histories as raw material for mutants, less what no checker reads:

python -m tests.mutation.keep reports/history/pre-12.jsonl ...
"""

import sys
from pathlib import Path

from harness.history import HistoryWriter, open_history

RECORDINGS = Path(__file__).with_name("recordings")
BULK = {
    "metadata": "creationTimestamp generateName",
    "spec": "template strategy volumes securityContext dnsPolicy serviceAccount serviceAccountName "
    "enableServiceLinks automountServiceAccountToken podCIDR podCIDRs",
    "status": "containerStatuses initContainerStatuses hostIP hostIPs podIP podIPs nodeInfo addresses "
    "runtimeHandlers features daemonEndpoints capacity",
}
CONDITIONS = ("Ready", "DisruptionTarget")


def trimmed(history):
    last = {}
    for record in history:
        body = record.body
        if record.kind == "step" and not body["title"].startswith(("evict ", "drain ")):
            continue
        if record.kind == "Event" and (
            record.type != "added" or body["reason"] not in ("Preempted", "Evicted")
        ):
            continue
        if record.is_object:
            strip(body)
            essence = body | {"metadata": body["metadata"] | {"resourceVersion": ""}}
            if record.type == "modified" and last.get(body["metadata"]["uid"]) == essence:
                continue
            last[body["metadata"]["uid"]] = essence
        yield record


def strip(body):
    if body["kind"] in ("Deployment", "ReplicaSet"):
        body.pop("status", None)
    for part, fields in BULK.items():
        for field in fields.split():
            body.get(part, {}).pop(field, None)
    if body["kind"] == "Pod":
        for container in body["spec"]["containers"]:
            container.pop("image", None)
        body["spec"]["tolerations"] = [
            one for one in body["spec"].get("tolerations", ()) if "tolerationSeconds" not in one
        ]
    if conditions := body.get("status", {}).get("conditions"):
        body["status"]["conditions"] = [
            {key: text for key, text in one.items() if not key.endswith("Time")}
            for one in conditions
            if one["type"] in CONDITIONS
        ]


def keep(history, path):
    writer = HistoryWriter(path, history.about, started=history.started)
    records = list(trimmed(history))
    writer.append(records)
    writer.finish(records[-1].at)


if __name__ == "__main__":
    for source in map(Path, sys.argv[1:]):
        keep(open_history(source), RECORDINGS / source.name)
