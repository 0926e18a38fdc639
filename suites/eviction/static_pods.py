"""A static pod, put into a node's manifest directory by a pod that takes it out again."""

import contextlib
import json

from harness import Unsupported, gone, pod, running, that
from suites.objects import merged, name_of

from .observations import bound
from .pressure import CRITICAL

# The kubelet skips hidden files, so it never reads half of one.
_KEEP_FILE = """
trap 'rm -f "/manifests/$1"; exit' TERM
printf %s "$2" >"/manifests/.$1" && mv "/manifests/.$1" "/manifests/$1"
sleep inf & wait
"""


def mirror_name(name, node):
    return f"{name}-{name_of(node)}"


@contextlib.contextmanager
def static_pod(namespace, expect, node, name, manifest):
    """Run the manifest as the static pod `name` on a `NodePressure`'s node, and give its mirror pod."""
    directory = node.kubelet.config.get("staticPodPath")
    if not directory:
        raise Unsupported(f"the kubelet of {node.name} has no staticPodPath")
    manifest = merged(manifest, {"metadata": {"name": name, "namespace": namespace.name}})
    keeper = pod(
        "keeper", priority=CRITICAL, spec={"volumes": [{"name": "m", "hostPath": {"path": directory}}]}
    )
    keeper["spec"]["containers"][0] |= {
        "command": ["sh", "-c", _KEEP_FILE, "sh", f"{namespace.name}.json", json.dumps(manifest)],
        "securityContext": {"runAsUser": 0},
        "volumeMounts": [{"name": "m", "mountPath": "/manifests"}],
    }
    keeper = namespace.start(bound(keeper, node.node))

    def mirror_in(state):
        return state.named("Pod", mirror_name(name, node.node), namespace.name)

    try:
        mirror = mirror_in(expect.eventually(that(f"{name} has a mirror pod", mirror_in), within=60))
        expect.eventually(running(mirror))
        yield mirror
    finally:
        namespace.delete(keeper)
        expect.eventually(gone(keeper))
