"""What the webhook tells the receiver of its reports, which counts them for the alert."""

import json

import pytest

from harness import behaviour, container, needs, parse_quantity, pod

from .workloads import HUNGRY_CPU, HUNGRY_MEMORY, step

pytestmark = [pytest.mark.conformance, needs("kubelet", "cluster-wide")]

# Logs a request as one line, and only then answers it. The probe's connections send nothing.
RECORD = r"""
read -r method path _ || exit
while read -r name value && [ -n "$value" ]; do
    case $name in
        Content-Length:) length=${value%?} ;;
        Authorization:) authorization=${value%?} ;;
    esac
done
echo "$method $path $authorization|$(head -c "$length")" >&2
printf 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'
"""
RECEIVER = container("main") | {
    "command": ["nc", "-ll", "-p", "8080", "-e", "sh", "-c", RECORD],
    "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5},
}


@behaviour("PS-49")
def test_each_field_that_stops_at_tenfold_is_reported(scaler, cluster, namespace, expect):
    receiver = namespace.start(pod("receiver", spec={"containers": [RECEIVER]}))
    address = receiver["status"]["podIP"]
    scaler.run_with(f"--report-address=http://{f'[{address}]' if ':' in address else address}:8080")

    scaler.admit(step("hungry", requests={"cpu": "1", "memory": "1Gi"}))
    scaler.admit(step("hungry", requests={"cpu": "100m", "memory": "100Mi"}, labels={"ci-workload": "tests"}))

    def received():
        lines = cluster.api.logs(receiver).splitlines()
        assert len(lines) >= 2, f"{len(lines)} of 2 reports"
        return zip(*(line.split("|", 1) for line in lines), strict=True)

    requests, bodies = expect.retrying("the reports arrive", received, within=30)
    expect.equal("the requests", set(requests), {"POST /pod-scaler Basic bm9ib2R5Om5vdGhpbmc="})
    expect.equal(
        "the reports",
        [with_amounts(json.loads(body)) for body in bodies],
        [report("cpu", "100m", HUNGRY_CPU), report("memory", "100Mi", HUNGRY_MEMORY)],
    )


def report(resource, configured, determined):
    workload = {"WorkloadName": "hungry-main", "WorkloadType": "step", "workload_class": "tests"}
    amounts = {"ConfiguredAmount": configured, "DeterminedAmount": determined}
    return with_amounts(workload | amounts | {"ResourceType": resource})


def with_amounts(body):
    return {name: parse_quantity(value) if name.endswith("Amount") else value for name, value in body.items()}
