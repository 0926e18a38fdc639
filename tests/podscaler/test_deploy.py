import subprocess
import sys
import time

import pytest
import yaml
from prometheus_client import CollectorRegistry, Metric, start_http_server

from harness.errors import HarnessError, SetupFailed
from harness.images import Layer, write_archive
from harness.subjects.podscaler.deploy import manifests
from harness.subjects.podscaler.deploy.image import Image, _modules, named_image
from harness.subjects.podscaler.deploy.monitoring import ALERTS, cluster_job, prometheus, scrape_job
from harness.subjects.podscaler.flags import read_flags


def arguments(*, is_ours):
    deployment = manifests.deployment("image", manifests.PRODUCTION_FLAGS, {}, is_ours=is_ours)
    return deployment["spec"]["template"]["spec"]["containers"][0]["args"]


def test_our_image_is_told_to_listen_beyond_loopback_and_to_report_nowhere():
    flags = read_flags(arguments(is_ours=True))
    assert (flags["bind-address"], flags["report-address"]) == ("0.0.0.0", "")


def test_another_image_gets_no_flag_of_ours_and_reports_to_its_own_loopback():
    flags = read_flags(arguments(is_ours=False))
    assert (flags["bind-address"], flags["report-address"]) == ("127.0.0.1", "http://127.0.0.1:9")


def test_an_image_is_given_by_name_or_as_an_archive(tmp_path):
    archive = write_archive(tmp_path / "saved", "example.test/scaler:7", [Layer()])
    assert named_image(str(archive)) == Image("example.test/scaler:7", archive)
    assert named_image("example.test/scaler:7") == Image("example.test/scaler:7")
    with pytest.raises(HarnessError, match="not the archive of a tagged image"):
        named_image(str(tmp_path / "missing.tar"))


@pytest.mark.live
@pytest.mark.skipif(sys.platform != "linux", reason="the pinned Prometheus is fetched for Linux")
def test_the_alert_sees_each_warning_even_the_first_and_none_for_a_build(tmp_path):
    def at(minute):
        return start + 60 * minute

    class PastHalfHour:
        """A step is warned about at minutes 2 and 21, and a Build all along."""

        def collect(self):
            metric = Metric("pod_scaler_admission_high_determined_resource", "", "gauge")
            for minute in range(2, 31):
                for kind, count in (("step", 1 + (minute >= 21)), ("build", minute)):
                    metric.add_sample(metric.name, {"workload_type": kind}, count, at(minute))
            yield metric

    start, registry = int(time.time()) - 31 * 60, CollectorRegistry()
    registry.register(PastHalfHour())
    server, _ = start_http_server(0, "127.0.0.1", registry)
    expression = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"][0]["expr"]
    try:
        with prometheus([scrape_job("webhook", f"127.0.0.1:{server.server_port}")], tmp_path) as started:
            alerts = {minute: len(started.values(expression, at=at(minute))) for minute in (1, 4, 15, 23, 30)}
    finally:
        server.shutdown()
        server.server_close()
    assert alerts == {1: 0, 4: 1, 15: 0, 23: 1, 30: 0}


@pytest.fixture
def busy_target():
    class Busy:
        def collect(self):
            time.sleep(1.5)
            return []

    registry = CollectorRegistry()
    registry.register(Busy())
    server, _ = start_http_server(0, "127.0.0.1", registry)
    with server:
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.live
@pytest.mark.skipif(sys.platform != "linux", reason="the pinned Prometheus is fetched for Linux")
def test_a_busy_kubelet_is_scraped(busy_target, tmp_path):
    with prometheus([cluster_job("node", busy_target)], tmp_path) as started:
        assert started.values("up") == [1]


@pytest.mark.live
@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the pinned Prometheus is fetched for Linux")
def test_the_error_says_why_a_target_does_not_answer(busy_target, tmp_path):
    reason = "0 of 1 targets answer; .* deadline exceeded"
    with pytest.raises(SetupFailed, match=reason), prometheus([scrape_job("pods", busy_target)], tmp_path):
        pass


def test_the_image_holds_all_that_the_webhook_and_the_pages_import(tmp_path):
    for path, source in _modules():
        if inside := path.partition("/site-packages/")[2]:
            (tmp_path / inside).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / inside).symlink_to(source)
    modules = [f"harness.subjects.podscaler.{name}" for name in ("command", "admission.server", "ui.server")]

    # -S leaves out this Python's own packages.
    subprocess.run([sys.executable, "-SBc", f"import {', '.join(modules)}"], cwd=tmp_path, check=True)

    assert not (tmp_path / "pytest").exists()
