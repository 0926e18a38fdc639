"""A team's own image and manifests, from pytest."""

import gzip

import pytest

from harness import HarnessError, apply, load, needs
from tests.nginx import nginx_archive

pytestmark = pytest.mark.live

WEB = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      containers:
        - name: web
          image: registry.example/shop
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
          envFrom: [{secretRef: {name: db}}]
          startupProbe:  # it fails once, and tells
            exec: {command: [sh, -c, "echo $PASSWORD; cat /tmp/tried || ! echo > /tmp/tried"]}
            periodSeconds: 1
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: metrics, port: 9090}, {name: http, port: 80, targetPort: 8080}]
"""
OTHERS = """
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {PASSWORD: correct-horse}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: kube-public}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: back-office}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: shop}}
"""


@needs("cluster-network")
def test_an_image_and_a_folder_serve_traffic_on_a_named_port_and_are_removed(cluster, tmp_path):
    (folder := tmp_path / "k8s").mkdir()
    (folder / "a.yaml").write_text(WEB)
    (folder / "b.yaml").write_text(OTHERS)
    packed = tmp_path / "shop.tar.gz"
    packed.write_bytes(gzip.compress(nginx_archive("registry.example/shop:latest").read_bytes(), 1))

    assert cluster.load_image(packed) == "registry.example/shop:latest"
    app = apply(cluster, folder)

    with pytest.raises(HarnessError, match=r"no TCP port https; it has 9090 \(metrics\), 80 \(http\)"):
        load.traffic(cluster, app["Service/web"], port="https")
    with load.traffic(cluster, app["Service/web"], port="http", max_failures=0) as traffic:
        traffic.wait_for_more(10)
    assert traffic.failures == 0
    assert app["back-office/ConfigMap/settings"]["metadata"]["namespace"] == "back-office"

    history = cluster.recorder.path.read_text()
    assert "probe failed: [secret]" in history
    assert "correct-horse" not in history

    cluster.journal.unwind()
    assert not cluster.api.list("ConfigMap", "kube-public", fields="metadata.name=settings")
    assert cluster.api.get("Namespace", "back-office")["status"]["phase"] == "Terminating"


def test_a_refused_manifest_is_named_by_its_line(cluster, tmp_path):
    (tmp_path / "web.yaml").write_text(WEB.replace("serviceAccountName", "serviceAcountName"))

    with pytest.raises(HarnessError, match=r"web.yaml:10: Deployment web: unknown field"):
        apply(cluster, tmp_path / "web.yaml")
