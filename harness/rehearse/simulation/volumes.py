"""The storage drivers' part: every claim gets a volume, and a disk attaches to one node at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.kube import Json, placement
from harness.kube.nodes import ZONE
from harness.kube.objects import Ref, dig, is_terminating, labels_of, name_of, namespace_of, uid_of
from harness.kube.pods import node_of, phase_of
from harness.kube.quantity import parse_quantity
from harness.kube.selectors import selects
from harness.model.volumes import ONE_POD, WAITING, is_for_one_node
from harness.rehearse.inputs.adaptation import NEVER_ATTACHED, NO_PROVISIONER, ZONAL, simulated_volume
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.view import View

_SELECTED_NODE = "volume.kubernetes.io/selected-node"


class Volumes:
    def __init__(self, connection: Connection) -> None:
        self.classes: dict[str, Json] = {}
        self.classless = False  # some disk was given no zone, since its class is not known
        self.about_to_bind: set[str] = set()  # pods for which the scheduler has chosen a node
        self._connection = connection
        self._view = connection.view
        self._provisioned: set[str] = set()

    def attend(self, claim: Json) -> bool:
        """Provision a volume if one is due. True if the claim is at rest."""
        if dig(claim, "status", "phase") in ("Bound", "Lost"):
            return True
        if uid_of(claim) in self._provisioned or claim["spec"].get("volumeName"):
            return False
        storage_class = self.classes.get(claim["spec"].get("storageClassName", ""), {})
        node = self._view.node(dig(claim, "metadata", "annotations", _SELECTED_NODE) or "")
        supplied = any(_could_serve(volume, claim) for volume in self._view.all("PersistentVolume"))
        waits = storage_class.get("volumeBindingMode") == WAITING
        if waits and not node and (supplied or storage_class["provisioner"] != NO_PROVISIONER):
            return True
        if node or not supplied:
            self._provision(claim, node)
        return False

    def _provision(self, claim: Json, node: Json | None) -> None:
        spec = claim["spec"]
        traits = self.classes.get(spec.get("storageClassName", ""), {}).get("parameters", ())
        volume = simulated_volume(uid_of(claim), spec, attached=NEVER_ATTACHED not in traits) | {
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "claimRef": {"namespace": namespace_of(claim), "name": name_of(claim), "uid": uid_of(claim)},
        }
        if spec.get("storageClassName", "") not in self.classes and is_for_one_node(claim):
            self.classless = True
        if node and ZONAL in traits and (zone := labels_of(node).get(ZONE)):
            term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
            volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
        if node:
            users = (pod for pod in self._view.unbound.values() if namespace_of(pod) == namespace_of(claim))
            self.about_to_bind.update(
                [uid_of(pod) for pod in users if name_of(claim) in placement.claim_names(pod["spec"])][:1]
            )
        metadata = {"name": f"pvc-{uid_of(claim)}"}
        self._connection.create(
            {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": volume}
        )
        self._provisioned.add(uid_of(claim))


class Held(NamedTuple):
    claim: str
    mode: str
    pod: Json


def held_against(view: View, pod: Json, starting: Iterable[Json] = ()) -> Held | None:
    """A volume that the pod cannot have while another runs. A failed node's disks are detached by force."""
    if not (claims := list(exclusive_claims(view, pod))):
        return None
    running = (each for each in view.pods_in[namespace_of(pod) or ""].values() if phase_of(each) == "Running")
    for other in (each for each in (*running, *starting) if not is_terminating(each)):
        elsewhere = node_of(pod) not in (None, node_of(other))
        for name, mode in claims:
            if name in placement.claim_names(other["spec"]) and (elsewhere or mode == ONE_POD):
                return Held(name, mode, other)
    return None


def attachable(view: View, pods: Iterable[Json]) -> list[Json]:
    """Those that can start together. Of two that want one disk on different nodes, the first gets it."""
    starting: list[Json] = []
    for pod in pods:
        if not held_against(view, pod, starting):
            starting.append(pod)
    return starting


def exclusive_claims(view: View, pod: Json) -> Iterator[tuple[str, str]]:
    for name in placement.claim_names(pod["spec"]):
        spec = dig(view.get(Ref(namespace_of(pod) or "", "PersistentVolumeClaim", name)), "spec") or {}
        volume = view.get(Ref("", "PersistentVolume", spec.get("volumeName", "")))
        mounted = dig(volume, "spec", "csi", "volumeAttributes", NEVER_ATTACHED)
        if ONE_POD in spec.get("accessModes", ()):
            yield name, ONE_POD
        elif volume and is_for_one_node(volume) and not mounted:
            yield name, "ReadWriteOnce"


def _could_serve(volume: Json, claim: Json) -> bool:
    offered, wanted = volume["spec"], claim["spec"]
    if holder := offered.get("claimRef"):
        return (holder.get("namespace"), holder.get("name")) == (namespace_of(claim), name_of(claim))
    return (
        offered.get("storageClassName", "") == wanted.get("storageClassName", "")
        and offered["volumeMode"] == wanted["volumeMode"]
        and set(offered["accessModes"]) >= set(wanted["accessModes"])
        and selects(wanted.get("selector", {}), labels_of(volume))
        and parse_quantity(offered["capacity"]["storage"])
        >= parse_quantity(wanted["resources"]["requests"]["storage"])
    )
