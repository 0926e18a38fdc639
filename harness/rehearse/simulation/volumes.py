"""The provisioner's part: every claim gets a volume, in its pod's zone if its class waits for a pod."""

from harness.kube import Json, placement
from harness.kube.objects import dig, labels_of, name_of, namespace_of, uid_of
from harness.kube.quantity import parse_quantity
from harness.kube.selectors import selects
from harness.rehearse.inputs.adaptation import NO_PROVISIONER, simulated_volume
from harness.rehearse.nodes import ZONE
from harness.rehearse.simulation.connection import Connection

_SELECTED_NODE = "volume.kubernetes.io/selected-node"


class Volumes:
    def __init__(self, connection: Connection) -> None:
        self.classes: dict[str, Json] = {}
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
        waits = storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
        if waits and not node and (supplied or storage_class["provisioner"] != NO_PROVISIONER):
            return True
        if node or not supplied:
            self._provision(claim, node)
        return False

    def _provision(self, claim: Json, node: Json | None) -> None:
        spec = claim["spec"]
        volume = simulated_volume(uid_of(claim), spec) | {
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "claimRef": {"namespace": namespace_of(claim), "name": name_of(claim), "uid": uid_of(claim)},
        }
        if node and (zone := labels_of(node).get(ZONE)):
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
