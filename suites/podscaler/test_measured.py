"""The ceiling that real nodes put on a measured pod."""

from fractions import Fraction

import pytest

from harness import behaviour, container, needs, parse_quantity

from .scaler import require_resources
from .workloads import step

pytestmark = [pytest.mark.conformance, needs("kubelet", "cluster-wide")]


@behaviour("PS-6", "PS-45", "PS-46")
def test_a_measured_pod_is_boosted_no_further_than_the_nodes_of_its_class_allow(scaler, cluster):
    node, workload_class = cluster.node(), cluster.unique("class")
    cluster.patch_node(node, {"metadata": {"labels": {"ci-workload": workload_class}}})
    all_but_one_core = int(parse_quantity(node["status"]["allocatable"]["cpu"])) - 1
    scaler.run_with("--percentage-measured=100", f"--system-reserved-cpu={all_but_one_core}")
    containers = [container("big", requests={"cpu": "600m"}), container("small", requests={"cpu": "200m"})]

    for of_class, boosted in ((workload_class, ["750m", "250m"]), ("another", ["900m", "300m"])):
        admitted = scaler.admit(
            step("pair", labels={"ci-workload": of_class}, spec={"containers": containers})
        )

        for one, cpu in zip(admitted["spec"]["containers"], boosted, strict=True):
            require_resources(
                one["name"], one["resources"], {"requests": {"cpu": cpu}}, cpu_slack=Fraction(1, 1000)
            )
