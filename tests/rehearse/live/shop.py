"""The example's web server, and variations on it."""

import yaml

from harness import bundled
from harness.kube.objects import merged

EXAMPLE = bundled.PROFILES.parent / "examples/web/web.yaml"
TRAFFIC = "--traffic shop/web:http/"
ONE = "--nodes 1:cpu=1,memory=512Mi"
SMALL = "--nodes 2:cpu=1,memory=512Mi"


def web(name="web", replicas=2, pod=None, **container):
    """Its Deployment, Service and budget. None removes a field of the container."""
    deployment, *others = yaml.safe_load_all(EXAMPLE.read_text().replace(": web", f": {name}"))
    deployment["spec"]["replicas"] = replicas
    spec = deployment["spec"]["template"]["spec"]
    fields = spec["containers"][0] | container
    spec["containers"] = [{key: value for key, value in fields.items() if value is not None}]
    spec |= pod or {}
    return [deployment, *others]


def in_shop(obj):
    return merged(obj, {"metadata": {"namespace": "shop"}})


def script(text):
    return ["sh", "-c", text]
