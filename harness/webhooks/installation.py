"""The three ways to come by a webhook: as pods, as a program on this machine, or installed already."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from harness.capability import Capability
from harness.cluster import Cluster, Namespace
from harness.errors import HarnessError, SetupFailed
from harness.install.manifests import apply_manifests, read_manifests
from harness.kube import Json
from harness.kube.builders import PARKING_SCHEDULER
from harness.kube.objects import Ref, dig, name_of
from harness.kube.pods import pod_spec_of
from harness.polling import Pace, poll
from harness.rehearse.inputs.adaptation import WEBHOOKS
from harness.rehearse.inputs.kinds import group_of
from harness.rehearse.inputs.manifest import WORKLOADS, Manifest
from harness.undo import Delete
from harness.webhooks.certificates import TLS_FILES, Certificates, missing_secrets
from harness.webhooks.outage import scale_to_zero
from harness.webhooks.program import HOST, Program
from harness.webhooks.webhook import MUTATING, Webhook, servers, service_of

_REGISTRATION = Pace(60, 0.1, 0.5)


@contextmanager
def install(
    cluster: Cluster,
    manifests: str | Path,
    *,
    images: Sequence[str | Path] = (),
    tls_files: Sequence[str] = TLS_FILES,
) -> Iterator[Webhook]:
    """Load a webhook's images and apply its manifests. Each Secret that it mounts and they lack gets a
    certificate for its Services, under the names `tls_files`, and each `caBundle` its authority.
    """
    __tracebackhide__ = True
    cluster.require(Capability.KUBELET, Capability.CLUSTER_WIDE)
    wanted = _read(cluster, manifests)
    hooks, objects = _hooks(wanted), [one.body for one in wanted]
    services = set(filter(None, map(service_of, hooks))) or {  # or else it registers itself
        (one.ref.namespace, one.ref.name) for one in wanted if one.kind == "Service"
    }
    if not (own := servers(objects, services)) or not all(map(service_of, hooks)):
        raise HarnessError(f"{manifests} must hold a workload, and the Service by which its webhooks call it")
    hosts = [f"{name}.{namespace}.svc{end}" for namespace, name in services for end in ("", ".cluster.local")]
    certificates = Certificates(hosts, tls_files)
    for namespace, name in (secrets := missing_secrets(objects, own)):
        secret = certificates.secret(namespace, name)
        wanted.append(Manifest(secret, wanted[0].document, Ref.of(secret)))
        for hook in hooks:
            hook["clientConfig"]["caBundle"] = certificates.bundle
    for image in images:
        cluster.load_image(image)
    webhook = Webhook(cluster, services)
    if there := webhook._all_configurations():
        raise HarnessError(f"this webhook is installed already, as {name_of(there[0])}")
    with ExitStack() as stack:
        stack.callback(_unregister, cluster, webhook)
        try:
            apply_manifests(cluster, wanted)
        except SetupFailed as error:
            if secrets:
                error.add_note(f"its certificates were given to it as {', '.join(tls_files)}")
            raise
        if not hooks:  # it could register again at any time before it ends
            scalable = [one for one in webhook.workloads() if one["kind"] != "DaemonSet"]
            stack.callback(scale_to_zero, cluster, scalable)
            stack.callback(_unregister, cluster, webhook)
            if not (registered := poll(webhook._all_configurations, _REGISTRATION)):
                raise SetupFailed(f"{manifests} holds no webhook configuration, and its pods registered none")
            for one in registered:
                cluster.journal.add(Delete(one["kind"], name_of(one)))
        yield webhook


@contextmanager
def run(
    cluster: Cluster,
    manifests: str | Path,
    command: str | Sequence[str],
    *,
    tls_files: Sequence[str] = TLS_FILES,
) -> Iterator[Webhook]:
    """Apply a webhook's manifests, with a local program in place of its pods. It must serve TLS on `{port}`
    of 127.0.0.1 with the files in the folder `{certs}`, and is given KUBECONFIG.
    """
    __tracebackhide__ = True
    cluster.require(Capability.CALLBACKS, Capability.CLUSTER_WIDE)
    wanted = _read(cluster, manifests)
    if not (hooks := _hooks(wanted)):
        raise HarnessError(f"{manifests} holds no webhook configuration, which a local program needs")
    for one in wanted:
        if one.kind in WORKLOADS and (spec := pod_spec_of(one.body)):
            spec["schedulerName"] = PARKING_SCHEDULER
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        program = Program(command, Path(folder), Certificates([HOST], tls_files), cluster.running.kubeconfig)
        services, paths = set(filter(None, map(service_of, hooks))), {}
        for hook in hooks:
            client = hook.get("clientConfig") or {}
            path = dig(client, "service", "path") or urlsplit(client.get("url", "")).path or "/"
            hook["clientConfig"] = stack.enter_context(cluster.serve_webhook(partial(program.relay, path)))
            paths[hook["clientConfig"]["url"]] = path
        webhook = Webhook(cluster, services, program, paths)
        stack.callback(program.stop)
        stack.callback(_unregister, cluster, webhook)
        apply_manifests(cluster, [one for one in wanted if one.kind not in WEBHOOKS], wait=False)
        program.start()
        apply_manifests(cluster, [one for one in wanted if one.kind in WEBHOOKS])
        yield webhook


def find(cluster: Cluster, name: str) -> Webhook:
    """The webhook that the cluster has already, by the name of its MutatingWebhookConfiguration."""
    known = {name_of(one): one for one in cluster.api.list(MUTATING)}
    if name not in known:
        raise HarnessError(f"there is no {MUTATING} {name!r}; the cluster has {', '.join(known) or 'none'}")
    if not (services := set(filter(None, map(service_of, known[name].get("webhooks") or ())))):
        raise HarnessError(f"{name} calls no Service, and a URL is not followed: run it as a local program")
    return Webhook(cluster, services)


def _read(cluster: Cluster, path: str | Path) -> list[Manifest]:
    """cert-manager's objects are left out, since the certificates are made here."""
    home = cluster.namespace("webhook")
    found = read_manifests(cluster, path, home)
    called = {namespace for namespace, _ in filter(None, map(service_of, _hooks(found)))}
    if len(called) == 1 and not any(one.kind == "Service" and one.ref.namespace in called for one in found):
        # Written for `kubectl apply -n`: only the configuration says where the rest belongs.
        found = read_manifests(cluster, path, Namespace(cluster, called.pop() or home.name))
    return [one for one in found if group_of(one.body["apiVersion"]) != "cert-manager.io"]


def _hooks(manifests: Sequence[Manifest]) -> list[Json]:
    hooks = []
    for one in manifests:
        entries = one.body.get("webhooks", []) if one.kind in WEBHOOKS else []
        if not (isinstance(entries, list) and all(isinstance(dig(e, "clientConfig"), dict) for e in entries)):
            raise one.document.error("`webhooks` must be a list, each with a `clientConfig`", "webhooks")
        hooks += entries
    return hooks


def _unregister(cluster: Cluster, webhook: Webhook) -> None:
    """Before its server goes, or a webhook that fails closed would refuse the rest of the teardown."""
    for one in webhook._all_configurations():
        cluster.api.delete(one, missing_ok=True)
