"""Small workloads, made without the layers that stand on the providers."""

import subprocess
import sys

from harness.kube.stress import STRESS_IMAGE, container_fields, serve_http
from harness.polling import wait_until

FETCH = r"""
import socket, sys
connection = socket.create_connection((sys.argv[1], 80), timeout=2)
connection.send(b"GET / HTTP/1.0\r\n\r\n")
print(connection.makefile().read())
"""


def start_pod(api, name, node, *actions, container=None, **spec):
    container = {"name": "main", "image": STRESS_IMAGE, **container_fields(actions), **(container or {})}
    pod = api.create(
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "namespace": "default", "labels": {"app": name}},
            "spec": {"containers": [container], "nodeSelector": {"kubernetes.io/hostname": node}, **spec},
        }
    )
    wait_until(lambda: is_ready(api.refresh(pod)), f"pod {name} to be Ready")
    return api.refresh(pod)


def is_ready(obj):
    return any(c["type"] == "Ready" and c["status"] == "True" for c in obj["status"].get("conditions", []))


def start_service(api):
    start_pod(api, "web", "worker-1", serve_http())
    metadata = {"name": "web", "namespace": "default"}
    spec = {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]}
    return api.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})


def answers(cluster, service):
    command = cluster.inside_network([sys.executable, "-S", "-c", FETCH, service["spec"]["clusterIP"]])
    return "200 OK" in subprocess.run(command, capture_output=True, text=True).stdout
