"""What a rehearsal tested, and what it could not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from harness.kube.objects import Ref, dig
from harness.kube.selectors import selects
from harness.rehearse.findings import Report
from harness.rehearse.gate.change import Change, Difference
from harness.rehearse.inputs import newer
from harness.rehearse.inputs.adaptation import WEBHOOKS
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest, template_labels
from harness.rehearse.inputs.sources import NO_OBJECT, UNRENDERED_TEMPLATE
from harness.rehearse.inputs.tree import TEMPLATES
from harness.rehearse.stand_ins.inert import defines_inert, may_affect_pods, owned_secret
from harness.wording import counted, listed

# Built-in kinds that no controller, scheduler or admission plugin reads to decide about a pod.
_INERT = """
    APIService ClusterRole ClusterRoleBinding ControllerRevision CustomResourceDefinition EndpointSlice
    Endpoints Event FlowSchema Ingress IngressClass Lease NetworkPolicy PodTemplate
    PriorityLevelConfiguration Role RoleBinding
"""
_USED_BY_PODS = ("ConfigMap", "Secret", "Service", "ServiceAccount", "ExternalSecret", "SealedSecret")
_NOT_LOADED = ("CSIDriver", "CSINode", "CSIStorageCapacity", "DeviceClass", "VolumeAttributesClass")
_RELEASES = ("HelmRelease", "HelmChart", "Application", "ApplicationSet", "Kustomization")
_UNRENDERED = "a release that is not rendered; pipe in what it renders to"
_MOST = 12


class Coverage:
    """Sorts what a change touches into what is played, what cannot be, and what cannot affect pods."""

    def __init__(self, change: Change, cluster: Bundle | None, files: Sequence[str], notes: Report) -> None:
        """`files` are those that the change touches, and that gave no object."""
        self._change = change
        everything = [
            each for bundle in (change.base, change.head, cluster) if bundle for each in bundle.manifests
        ]
        self._workloads = [each for each in everything if each.kind in WORKLOADS]
        self._releases = [each for each in change.head.custom if each.kind in _RELEASES]
        self._readers = [
            each
            for each in everything
            if each.kind in ("ResourceQuota", *WEBHOOKS) or "AdmissionPolicy" in each.kind
        ]
        self._stood_in = {*change.base.stood_in, *change.head.stood_in}
        self._custom = {*change.base.custom, *change.head.custom}
        self.played: list[Difference] = []
        self._inert: list[str] = []
        self._untested: dict[str, str] = {}  # the reason, by name
        self._strays: list[str] = []
        for each in change.differences:
            self._sort(each)
        for name in files:
            reason = notes.skipped.get(name, NO_OBJECT)
            if name.lower().endswith(TEMPLATES) or PurePath(name).stem == "helmfile":
                self._untested[name] = UNRENDERED_TEMPLATE
            elif self._releases or "values" in PurePath(name).name.lower():
                self._untested[name] = "it may hold values for a release that is not rendered with it"
            elif reason != NO_OBJECT:
                self._untested[name] = reason
            else:
                self._strays.append(name)

    def describe(self, report: Report) -> str | None:
        """After the play, if there is one. Returns why the change is untested, if it is."""
        tested, untested, inert = [], dict(self._untested), list(self._inert)
        for each in self.played:
            name, maker = str(each.manifest.ref), each.manifest.maker
            if each.manifest in self._stood_in or (maker and str(maker.ref) in self._untested):
                continue
            if (
                name in report.skipped
                and each.manifest.kind not in (*WEBHOOKS, "HorizontalPodAutoscaler")
                and self._change.is_built_in(each)
            ):
                untested[name] = report.skipped[name]
            elif newer.hides_change(each.versions, report):
                untested[name] = "all that changes in it needs a later Kubernetes"
            elif self._bears_on_a_workload(each):
                tested.append(each)
            elif each.manifest.kind in _USED_BY_PODS or (
                each.manifest.kind == "Namespace" and not each.before
            ):
                inert.append(name)
            else:
                untested[name] = "no pod that it applies to is in the input"
        alike = self._sort_resources(tested, untested, report)
        report.covered += self._summary(tested)
        if inert and report.live:
            report.not_covered.append(
                f"Changed, and tested only as far as the pods came to use it: {listed(inert, most=_MOST)}."
            )
        elif inert:
            report.covered.append(
                f"Changed, with no effect on where or whether pods run: {listed(inert, most=_MOST)}."
            )
        if not (self._change.differences or untested):
            report.covered.append("The change alters no Kubernetes object in the paths that were given.")
        standing = len(report.not_covered)
        report.not_covered += _by_reason("Changed, but not tested", untested)
        report.not_covered += _caveats((each.after for each in tested if each.after), report)
        report.not_covered += _by_reason(
            "Changed only in fields that are not played", dict.fromkeys(alike, "its stand-in makes the same")
        )
        if self._strays:
            report.not_covered.append(f"Changed, and not for Kubernetes: {listed(self._strays, most=_MOST)}.")
        report.change_has_gaps |= len(report.not_covered) > standing
        # Taking a ConfigMap through a quota says nothing of the release that comes with it.
        if untested and all(each.manifest.kind in _USED_BY_PODS for each in tested):
            return f"Nothing in the change that may affect pods could be tested: {listed(untested)}."
        return None

    def _sort_resources(
        self, tested: list[Difference], untested: dict[str, str], report: Report
    ) -> list[str]:
        """Each is tested through what its stand-in makes. Returns those of which it makes the same."""
        resources = {each.manifest.ref: each for each in self.played if each.manifest in self._stood_in}
        made = [(maker.ref, each) for each in self.played if (maker := each.manifest.maker)]
        alike = []
        for ref, resource in resources.items():
            # One may feed another's stand-in, as a Kafka does its pools'.
            own = [each for maker, each in made if maker == ref] or [
                each for maker, each in made if maker.namespace == ref.namespace and maker not in resources
            ]
            reasons = [untested.pop(name) for each in own if (name := str(each.manifest.ref)) in untested]
            if any(each in tested for each in own):
                tested.append(resource)
            elif reasons or (reasons := _gaps(ref, report)):
                untested[str(ref)] = reasons[0]
            else:
                alike.append(str(ref))
        return alike

    def _summary(self, tested: list[Difference]) -> Iterator[str]:
        renames = self._change.renames
        by_verb: defaultdict[str, list[str]] = defaultdict(list)
        for each in tested:
            ref = each.manifest.ref
            if ref in renames:
                by_verb["renames"].append(f"{ref} to {renames[ref].seen_from(ref.namespace)}")
            elif ref not in renames.values() and not each.manifest.maker:
                by_verb[each.verb].append(str(ref))
        if parts := [f"{verb} {listed(names, most=_MOST)}" for verb, names in sorted(by_verb.items())]:
            yield f"The change {'; '.join(parts)}."

    def _sort(self, difference: Difference) -> None:
        manifest, name = difference.manifest, str(difference.manifest.ref)
        if manifest in self._stood_in:
            self.played.append(difference)
        elif self._feeds_a_release(manifest):
            self._untested[name] = "it holds values for a release that is not rendered"
        elif difference.lost_keys or _loses_a_secret(difference):
            self.played.append(difference)
        elif manifest.kind == "CustomResourceDefinition" and not (
            difference.after or defines_inert(manifest)
        ):
            self._untested[name] = "removing it deletes every resource of its kind, and any pods of theirs"
        elif manifest in self._custom and not may_affect_pods(manifest):
            self._inert.append(name)
        elif not self._change.is_built_in(difference):
            self._untested[name] = _why_unplayed(manifest)
        elif manifest.kind in _NOT_LOADED or manifest.kind.startswith("Resource") != (
            manifest.kind == "ResourceQuota"
        ):
            self._untested[name] = "a rehearsal does not load this kind"
        elif manifest.kind in _INERT.split() or (
            manifest.kind in _USED_BY_PODS and not self._is_read(difference)
        ):
            self._inert.append(name)
        else:
            self.played.append(difference)

    def _feeds_a_release(self, manifest: Manifest) -> bool:
        """Directly, or through the Secret of the same name that an operator makes from it."""
        for release in self._releases:
            for sources in (
                dig(release.spec, "valuesFrom"),
                dig(release.spec, "postBuild", "substituteFrom"),
            ):
                names = [dig(each, "name") for each in sources] if isinstance(sources, list) else []
                if manifest.ref.name in names and manifest.kind.endswith(("ConfigMap", "Secret")):
                    return True
        return False

    def _is_read(self, difference: Difference) -> bool:
        """A pod may need it, a quota count it, a policy take it as parameters or a webhook call it."""
        ref = difference.manifest.ref
        if not difference.after and ref.kind != "Service":
            return True
        return any(
            not difference.before and each.ref.namespace == ref.namespace
            if each.kind == "ResourceQuota"
            else ref.kind == ("Service" if each.kind in WEBHOOKS else "ConfigMap")
            for each in self._readers
        )

    def _bears_on_a_workload(self, difference: Difference) -> bool:
        ref = difference.manifest.ref
        home = ref.name if ref.kind == "Namespace" else ref.namespace
        near = [each for each in self._workloads if home in ("", each.ref.namespace)]
        if ref.kind == "PodDisruptionBudget":
            selectors = [each.spec.get("selector") for each in difference.versions]
            return any(selects(one, template_labels(each.body)) for one in selectors for each in near)
        if ref.kind == "HorizontalPodAutoscaler":
            targets = [dig(each.spec, "scaleTargetRef", "name") for each in difference.versions]
            return any(each.ref.name in targets for each in near)
        return bool(near) and not (ref.kind == "Namespace" and not difference.before)


def describe_state(report: Report, bundles: Sequence[Bundle], changed: set[str]) -> None:
    """What is tested of the input as a whole, leaving out what has been said of the change."""
    workloads = {
        (each.maker or each).ref for bundle in bundles for each in bundle.of(*WORKLOADS) if not each.owner
    }
    kinds = Counter(
        ref.kind for ref in workloads if str(ref) not in report.skipped or ref.kind not in WORKLOADS
    )
    if kinds:
        played = listed((counted(number, kind) for kind, number in sorted(kinds.items())), most=_MOST)
        steps = "" if report.steps else " No step was played, so no rollout or drain beyond that."
        report.covered.append(f"Played{' or ballast' * bool(report.ballast_pods)}: {played}.{steps}")
    if report.ballast_pods:
        report.covered.append(
            f"Of {report.played_pods + report.ballast_pods:,} pods, {report.played_pods:,} were played. "
            f"The other {report.ballast_pods:,} were ballast: they held their room, and a workload like "
            "theirs was played for them. --exact plays them all."
        )
    unplayed = {
        str(each.ref): _why_unplayed(each)
        for bundle in bundles
        for each in (*filter(may_affect_pods, bundle.custom), *bundle.unplayed)
        if str(each.ref) not in changed
    }
    report.not_covered += _by_reason("Not tested", unplayed)


def changed_files(change: Change, added_or_edited: Sequence[str]) -> list[str]:
    """With those that the change deletes. The base's names may begin with another folder."""
    names, digests = {PurePath(name).name for name in added_or_edited}, set(change.head.unread.values())
    gone = (name for name, digest in change.base.unread.items() if digest not in digests)
    return [*added_or_edited, *(name for name in gone if PurePath(name).name not in names)]


def _loses_a_secret(difference: Difference) -> bool:
    before, after = (each and owned_secret(each) for each in (difference.before, difference.after))
    return bool(before) and before != after


def _gaps(ref: Ref, report: Report) -> list[str]:
    """The parts of one object that are skipped."""
    parts = (name.removesuffix(f" of {ref}") for name in report.skipped if name.endswith(f" of {ref}"))
    return [f"not played: {names}"] if (names := listed(parts)) else []


def _why_unplayed(manifest: Manifest) -> str:
    if manifest.kind in _RELEASES:
        return _UNRENDERED
    if manifest.ref == Ref("", "Encrypted", manifest.ref.name):
        return "it is encrypted"
    return "it may make or change pods, and its operator is not run"


def _by_reason(lead: str, reasons: dict[str, str]) -> Iterator[str]:
    for reason in sorted(set(reasons.values())):
        names = sorted(name for name in reasons if reasons[name] == reason)
        yield f"{lead}: {listed(names, most=_MOST)} ({reason})."


def _caveats(tested: Iterable[Manifest], report: Report) -> Iterator[str]:
    reasons = {}
    for each in tested:
        if each.kind in WEBHOOKS:
            reasons[str(each.ref)] = "checked for a deadlock, but never called"
        elif each.kind == "CronJob":
            reasons[str(each.ref)] = "unless a step fires it, its pods are only dry-run through admission"
        elif gaps := _gaps(each.ref, report):
            reasons[str(each.ref)] = gaps[0]
    return _by_reason("Tested in part", reasons)
