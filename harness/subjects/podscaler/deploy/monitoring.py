"""A real Prometheus on this machine, which scrapes a cluster's kubelets through its API server.

It comes from conda-forge and listens on loopback. `pod_metrics` stands in for kube-state-metrics.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import orjson
import psutil
import urllib3

from harness.clock import scaled
from harness.cluster import Cluster
from harness.errors import SetupFailed
from harness.kube import Json
from harness.kube.objects import name_of
from harness.polling import Pace, poll
from harness.subjects.podscaler.deploy import manifests
from harness.subjects.podscaler.deploy.pod_metrics import serving_pod_metrics
from harness.tools import conda_prefix

ALERTS = Path(__file__).with_name("alerts.yaml")

_PACKAGE = "prometheus ==2.34.0"
# A scrape must end within its interval, or its series vanish, and on a busy machine it takes over a second.
_CLUSTER_PACE = {"scrape_interval": "10s", "scrape_timeout": "10s"}
_KEPT_METRICS = "container_(memory_working_set_bytes|cpu_usage_seconds_total|cpu_cfs_.*periods_total)"


@dataclass(frozen=True)
class Monitoring:
    url: str

    def values(self, query: str, *, at: float | None = None) -> list[float]:
        """The value of each series that an instant query gives."""
        answer = urllib3.request(
            "GET",
            f"{self.url}/api/v1/query",
            fields={"query": query, "time": str(at or "")},
            timeout=scaled(30),
        )
        if answer.status != 200:
            raise AssertionError(f"Prometheus answered {answer.status}: {answer.data.decode().strip()}")
        return [float(series["value"][1]) for series in answer.json()["data"]["result"]]

    def produce(self, *flags: str) -> dict[str, str]:
        """Run the producer once on an empty cache, with a sample a second. Returns each file's text."""
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "harness", "pod-scaler", "--mode=producer", "--produce-once"]
            command += [f"--cache-dir={folder}", f"--prometheus-url={self.url}"]
            command += ["--query-step=1s", "--max-data-age=9m", *flags]
            producer = subprocess.run(
                command, capture_output=True, text=True, timeout=scaled(120), check=False
            )
            if producer.returncode:
                raise AssertionError(f"the producer exited {producer.returncode}: {producer.stderr[-1000:]}")
            return {str(file.relative_to(folder)): file.read_text() for file in Path(folder).rglob("*.json")}


@contextmanager
def monitoring(cluster: Cluster, nodes: list[Json]) -> Iterator[Monitoring]:
    """Scrape these nodes while the block runs."""
    with tempfile.TemporaryDirectory() as temporary, serving_pod_metrics(cluster.api) as pod_metrics:
        jobs = [cluster_job("pods", pod_metrics), *_kubelet_jobs(cluster, nodes, Path(temporary))]
        with ExitStack() as stack:
            with cluster.recorder.step("start Prometheus"):
                started = stack.enter_context(prometheus(jobs, Path(temporary)))
            yield started


@contextmanager
def prometheus(jobs: list[Json], folder: Path) -> Iterator[Monitoring]:
    """A Prometheus that has scraped each job's one target. It keeps its files in `folder`."""
    command = [str(conda_prefix([_PACKAGE]) / "bin/prometheus"), "--web.listen-address=127.0.0.1:0"]
    if setpriv := shutil.which("setpriv"):  # so that it ends even if this process is killed
        command = [setpriv, "--pdeathsig=KILL", *command]
    settings = {"global": {"scrape_interval": "1s"}, "rule_files": [str(ALERTS)], "scrape_configs": jobs}
    (folder / "prometheus.yml").write_bytes(orjson.dumps(settings))
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield _once_scraping(process, len(jobs), folder / "log")
    finally:
        process.kill()
        process.wait()


def scrape_job(name: str, target: str) -> Json:
    return {"job_name": name, "static_configs": [{"targets": [target]}]}


def cluster_job(name: str, target: str) -> Json:
    return scrape_job(name, target) | _CLUSTER_PACE


def _kubelet_jobs(cluster: Cluster, nodes: list[Json], folder: Path) -> Iterator[Json]:
    """Prometheus gets a short-lived token of its own, which is good for reading from kubelets alone."""
    api, namespace = cluster.api, cluster.namespace("prometheus")
    account = namespace.create(manifests.service_account("prometheus"))
    rules = [{"apiGroups": [""], "resources": ["nodes/proxy"], "verbs": ["get"]}]
    for permission in manifests.permissions(namespace.name, account, rules):
        cluster.create(permission)
    token = api.request(
        "POST", api.resource("ServiceAccount").path(namespace.name, "prometheus", "token"), body={}
    )
    (folder / "token").write_text(token["status"]["token"])
    (folder / "ca.crt").write_text(api.get("ConfigMap", "kube-root-ca.crt", "default")["data"]["ca.crt"])
    server = urlsplit(api.server)
    for node in map(name_of, nodes):
        yield cluster_job(node, server.netloc) | {
            "scheme": server.scheme,
            "metrics_path": f"{server.path}/api/v1/nodes/{node}/proxy/metrics/cadvisor",
            "tls_config": {"ca_file": "ca.crt"},
            "authorization": {"credentials_file": "token"},
            "metric_relabel_configs": [
                {"source_labels": ["__name__"], "regex": _KEPT_METRICS, "action": "keep"}
            ],
        }


def _once_scraping(process: subprocess.Popen[bytes], targets: int, log: Path) -> Monitoring:
    def scraping() -> Monitoring:
        if process.poll() is not None:
            raise SetupFailed(f"Prometheus has exited: {log.read_text()[-1000:]}")
        sockets = psutil.Process(process.pid).net_connections()
        ports = [one.laddr.port for one in sockets if one.status == psutil.CONN_LISTEN]
        if not ports:
            raise AssertionError("it is not listening")
        started = Monitoring(f"http://127.0.0.1:{ports[0]}")
        if (up := len(started.values("up == 1"))) < targets:
            known = urllib3.request("GET", f"{started.url}/api/v1/targets", timeout=scaled(30)).json()
            errors = filter(None, (one["lastError"] for one in known["data"]["activeTargets"]))
            raise AssertionError("; ".join([f"{up} of {targets} targets answer", *errors]))
        return started

    try:
        return poll(scraping, Pace(60), retry=lambda error: isinstance(error, AssertionError))
    except AssertionError as error:
        raise SetupFailed(f"Prometheus did not begin to scrape: {error}") from None
