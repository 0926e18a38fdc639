"""What differs between two states."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from harness.kube.objects import Json, Ref, dig
from harness.rehearse.inputs.kinds import group_of
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest, template_of

_MOST_CANDIDATES = 50  # of a rename; among more that are alike, names say too little


@dataclass(frozen=True)
class Difference:
    before: Manifest | None
    after: Manifest | None

    @property
    def versions(self) -> list[Manifest]:
        return [each for each in (self.before, self.after) if each]

    @property
    def manifest(self) -> Manifest:
        return self.versions[-1]

    @property
    def verb(self) -> str:
        return "removes" if not self.after else "edits" if self.before else "adds"

    @property
    def lost_keys(self) -> set[str]:
        """Of a ConfigMap or a Secret that stays."""
        if not (self.before and self.after and self.after.kind in ("ConfigMap", "Secret")):
            return set()
        return _keys_of(self.before) - _keys_of(self.after)


class Change:
    def __init__(self, base: Bundle, head: Bundle) -> None:
        self.base, self.head = base, head
        before, after = _by_identity(base), _by_identity(head)
        pairs = (Difference(before.get(key), after.get(key)) for key in sorted(before.keys() | after.keys()))
        self.differences = [each for each in pairs if _content(each.before) != _content(each.after)]
        self._built_in = {*base.built_in, *head.built_in}
        self.renames = dict(self._renames())  # the new name, by the old

    def is_built_in(self, difference: Difference) -> bool:
        return difference.manifest in self._built_in

    def refs(self, *verbs: str) -> set[Ref]:
        """Of the objects that a rehearsal loads."""
        return {
            each.manifest.ref for each in self.differences if each.verb in verbs and self.is_built_in(each)
        }

    def _renames(self) -> Iterator[tuple[Ref, Ref]]:
        groups: defaultdict[str, defaultdict[str, list[Ref]]] = defaultdict(lambda: defaultdict(list))
        for each in self.differences:
            if each.verb != "edits" and not each.manifest.owner:
                groups[_likeness(each.manifest)][each.verb].append(each.manifest.ref)
        for group in groups.values():
            removed, added = group["removes"], group["adds"]
            few = max(len(removed), len(added)) <= _MOST_CANDIDATES
            pairs = [
                (old, new)
                for old in removed
                for new in added
                if old.name == new.name or (few and old.namespace == new.namespace)
            ]
            taken: set[Ref] = set()
            for old, new in sorted(
                pairs, key=lambda pair: -SequenceMatcher(None, str(pair[0]), str(pair[1])).ratio()
            ):
                if taken.isdisjoint((old, new)):
                    taken |= {old, new}
                    yield old, new


def containers_in(workload: Json) -> list[Json]:
    """For a manifest that has not been validated yet."""
    found = dig(template_of(workload), "spec", "containers")
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _by_identity(bundle: Bundle) -> dict[tuple[Ref, str], Manifest]:
    return {(each.ref, group_of(str(each.body.get("apiVersion")))): each for each in bundle.manifests}


def _content(manifest: Manifest | None) -> object:
    """A Secret's values, if they are encrypted, are only in the document."""
    if manifest is None:
        return None
    hidden = [manifest.document.value.get(key) for key in ("data", "stringData")]
    return manifest.body, hidden, manifest.kind == "Node" and manifest.status


def _keys_of(manifest: Manifest) -> set[str]:
    parts = (manifest.document.value.get(key) for key in ("data", "stringData", "binaryData"))
    return {str(key) for part in parts if isinstance(part, dict) for key in part}


def _likeness(manifest: Manifest) -> str:
    """Equal for an object and its renamed self: workloads run the same programs, and others have one spec."""
    if manifest.kind in WORKLOADS:
        images = (str(each.get("image")).rpartition("/")[2] for each in containers_in(manifest.body))
        return str(sorted(image.partition("@")[0].partition(":")[0] for image in images))
    spec = manifest.spec if isinstance(manifest.spec, dict) else {}
    rest = sorted((key, value) for key, value in spec.items() if key != "selector")
    return f"{manifest.kind} {rest}".replace(manifest.ref.name, "") if rest else manifest.kind
