"""Load on a Service, sent from inside the cluster's network."""

import math
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from harness.capability import Capability
from harness.cluster import Cluster
from harness.errors import HarnessError
from harness.kube.builders import manifest
from harness.kube.objects import Json, dig, labels_of, name_of, namespace_of, title_of
from harness.kube.pods import pod_spec_of
from harness.load.plan import LoadOptions, LoadPlan, users_for
from harness.load.process import CHILD
from harness.load.run import Load


def traffic(
    cluster: Cluster,
    to: Json,
    *,
    rate: float = 20,
    port: int | str | None = None,
    path: str = "/",
    timeout: float = 2,
    linger: float = 0,
    **options: Unpack[LoadOptions],
) -> Load:
    """GET requests to a Service, or to a workload through a Service made for it.

    `port` is a name or a number; without it, the first.
    With `linger`, each connection is open so many seconds before its request is sent, like a slow client's.
    """
    if not (path.startswith("/") and 0 < timeout < math.inf and 0 <= linger < math.inf):
        raise HarnessError(
            "traffic needs a path that starts with /, a timeout above 0, and no negative linger"
        )
    # Enough users to keep the rate up even while every request runs into its time-out.
    options.setdefault("users", users_for(rate, timeout + linger))
    options.setdefault("name", f"{name_of(to)} traffic")
    settings = {"path": path, "timeout": timeout, "linger": linger}
    return _aimed(cluster, to, port, CHILD / "http_users.py", rate, settings, options)


def locustfile(
    cluster: Cluster,
    path: str | Path,
    *,
    rate: float,
    to: Json | None = None,
    port: int | str | None = None,
    **options: Unpack[LoadOptions],
) -> Load:
    """Your own users. `to`, a Service or workload, is their `host`; without it they run on this machine."""
    options.setdefault("users", users_for(rate, 2))
    options.setdefault("name", Path(path).stem)
    settings = {"kubeconfig": str(cluster.running.kubeconfig), "context": cluster.running.context}
    if to is None:
        return Load(cluster.recorder, LoadPlan(Path(path), rate=rate, settings=settings, **options))
    return _aimed(cluster, to, port, Path(path), rate, settings, options)


def _aimed(
    cluster: Cluster,
    to: Json,
    port: int | str | None,
    path: Path,
    rate: float,
    settings: Json,
    options: LoadOptions,
) -> Load:
    cluster.require(Capability.CLUSTER_NETWORK)
    host = url_of(to, port) if to["kind"] == "Service" else url_of(_service_for(cluster, to, port))
    plan = LoadPlan(path, rate=rate, host=host, settings=settings, workload=name_of(to), **options)
    return Load(cluster.recorder, plan, wrap=cluster.running.inside_network)


def url_of(service: Json, port: int | str | None = None) -> str:
    address = dig(service, "spec", "clusterIP")
    if address in (None, "None"):
        raise HarnessError(
            f"{title_of(service)} has no cluster address: pass what `create` returned, and not a headless one"
        )
    number = port_number(service, service["spec"]["ports"], port)
    return f"http://{f'[{address}]' if ':' in address else address}:{number}"


def port_number(owner: Json, ports: Sequence[Json], wanted: int | str | None) -> int:
    """Among the ports of a Service or of containers. None asks for the first."""
    known = [
        (each.get("port") or each.get("containerPort"), each.get("name"))
        for each in ports
        if each.get("protocol", "TCP") == "TCP"
    ]
    for number, name in known:
        if number and (wanted is None or str(wanted) in (str(number), name)):
            return int(number)
    has = ", ".join(f"{number} ({name})" if name else str(number) for number, name in known) or "none"
    raise HarnessError(
        f"{title_of(owner)} has no TCP port{f' {wanted}' * (wanted is not None)}; it has {has}"
    )


def _service_for(cluster: Cluster, workload: Json, wanted: int | str | None) -> Json:
    """A new one for each load: connection tracking keeps an old address tied to dead pods for minutes."""
    namespace, name = namespace_of(workload), f"traffic-{secrets.token_hex(3)}"
    containers = dig(pod_spec_of(workload), "containers") or ()
    ports = [port for one in containers for port in one.get("ports") or ()]
    home = next((one for one in cluster.namespaces if one.name == namespace), None)
    if not (ports or isinstance(wanted, int)) or home is None:
        raise HarnessError(
            f"{title_of(workload)} must be in one of this test's namespaces and name a container port "
            "(serve_http() does); otherwise pass a Service"
        )
    port = wanted if isinstance(wanted, int) else port_number(workload, ports, wanted)
    selector = dig(workload, "spec", "selector", "matchLabels") or labels_of(workload)
    return home.create(
        manifest("v1", "Service", name, spec={"selector": selector, "ports": [{"port": port}]})
    )
