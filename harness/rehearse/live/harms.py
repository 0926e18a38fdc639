"""Findings from what really befell containers: crashes, OOM kills and the kubelet's evictions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.findings import Finding
from harness.kube.objects import Ref, dig, name_of, uid_of
from harness.kube.pods import containers_of, node_of
from harness.rehearse import kinds
from harness.rehearse.explain.words import Explanation
from harness.rehearse.live.kubelets import ending_of, quoting
from harness.rehearse.live.view import Happening, LiveView, What
from harness.wording import counted


def explain_harms(view: LiveView, happenings: Sequence[Happening]) -> Iterator[Finding]:
    """Figures count what is harmed and not how often, which differs from run to run."""
    groups: defaultdict[tuple[Ref, str], list[Happening]] = defaultdict(list)
    for each in happenings:
        if each.what is What.EVICTED:
            groups[each.workload, kinds.EVICTED].append(each)
        elif each.ending:
            oom = each.ending.get("reason") == "OOMKilled"
            groups[each.workload, kinds.OOM_KILLED if oom else kinds.CRASHED].append(each)
    for (ref, kind), group in sorted(groups.items()):
        first, containers = group[0], len({each.container for each in group})
        if kind == kinds.EVICTED:
            yield _evicted(first, len(group)).finding(kinds.EVICTED, ref, pods=1)
        elif kind == kinds.OOM_KILLED:
            yield _killed(first, len(group)).finding(kinds.OOM_KILLED, ref, containers=containers)
        else:
            yield _crashed(view, first, len(group)).finding(kinds.CRASHED, ref, containers=containers)


def _evicted(first: Happening, count: int) -> Explanation:
    message = (dig(first.pod, "status", "message") or "").strip()
    return Explanation(
        f"The kubelet evicted {counted(count, 'pod')}, first {name_of(first.pod)} "
        f"on {node_of(first.pod)}: {message}",
        "raise its requests and limits to what it really uses, or make it use less",
        message,
    )


def _killed(first: Happening, count: int) -> Explanation:
    container = next(each for each in containers_of(first.pod["spec"]) if each["name"] == first.container)
    limit = dig(container, "resources", "limits", "memory")
    return Explanation(
        f"{counted(count, 'OOM kill')}, first of the container {first.container} in {name_of(first.pod)}, "
        f"which has {f'a memory limit of {limit}' if limit else 'no memory limit'}{quoting(first.log)}.",
        "raise its memory limit, or make it use less" if limit else "request the memory that it really uses",
        first.log,
    )


def _crashed(view: LiveView, first: Happening, count: int) -> Explanation:
    complaint = view.complaints.get(uid_of(first.pod), "").strip()
    probed = complaint.startswith(("Liveness probe", "Startup probe"))
    return Explanation(
        f"It crashed {counted(count, 'time')}, first the container {first.container} in "
        f"{name_of(first.pod)}, with {ending_of(first.ending or {})}{f' ({complaint})' * probed}"
        f"{quoting(first.log)}.",
        "fix what fails that probe, or give the probe more time" if probed else "fix what makes it exit",
        first.log,
    )
