"""Certificates for manifests that expect them from cert-manager or from a script."""

import base64
from collections.abc import Iterable, Sequence

from harness.errors import HarnessError
from harness.kube.builders import manifest
from harness.kube.objects import Json, dig, name_of, namespace_of
from harness.kube.pods import pod_spec_of
from harness.pki import Authority

TLS_FILES = ("tls.crt", "tls.key", "ca.crt")


class Certificates:
    """One serving certificate for all these hosts. `names` are those of its file, its key's and the CA's."""

    def __init__(self, hosts: Iterable[str], names: Sequence[str]) -> None:
        if len(set(names)) != 3 or len(names) != 3 or any("/" in name or not name for name in names):
            raise HarnessError(f"name three TLS files, as in {','.join(TLS_FILES)}, not {','.join(names)}")
        authority = Authority.create("webhook authority")
        serving = authority.issue("webhook", hosts=hosts)
        self.authority = authority.certificate
        self.files = dict(zip(names, (serving.certificate, serving.key, self.authority), strict=True))
        self.bundle = base64.b64encode(self.authority.encode()).decode()

    def secret(self, namespace: str, name: str) -> Json:
        secret = manifest("v1", "Secret", name, stringData=self.files)
        secret["metadata"]["namespace"] = namespace
        return secret


def missing_secrets(objects: Sequence[Json], servers: Sequence[Json]) -> list[tuple[str, str]]:
    """The namespace and name of each Secret that these workloads mount and the objects do not define."""
    wanted = set()
    for workload in servers:
        for volume in dig(pod_spec_of(workload), "volumes") or ():
            projected = (dig(one, "secret", "name") for one in dig(volume, "projected", "sources") or ())
            for name in filter(None, (dig(volume, "secret", "secretName"), *projected)):
                wanted.add((str(namespace_of(workload)), name))
    return sorted(wanted - {(namespace_of(obj), name_of(obj)) for obj in objects if obj["kind"] == "Secret"})
