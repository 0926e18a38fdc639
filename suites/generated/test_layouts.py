import shlex
import time

import pytest

from harness import needs, scaled
from suites.generated.layouts import generate, shrink
from suites.generated.runner import LayoutRunner

pytestmark = pytest.mark.conformance

SHRINK_SECONDS = 60
AT_ONCE = 10


@needs("cluster-wide")
def test_the_scheduler_preempts_as_predicted_in_random_layouts(
    running_cluster, cluster, namespace, expect, layout_seeds
):
    runner = LayoutRunner(cluster, namespace, expect)

    trials = runner.run([generate(seed, len(runner.nodes)) for seed in layout_seeds])

    if wrong := [trial for trial in trials if not trial.agrees]:
        raise AssertionError("\n".join(describe_disagreement(wrong, runner, running_cluster, cluster)))


def describe_disagreement(wrong, runner, running_cluster, cluster):
    first = smallest = wrong[0]
    deadline = time.monotonic() + scaled(SHRINK_SECONDS)

    def first_failing(layouts):
        nonlocal smallest
        while layouts and time.monotonic() < deadline:
            runner.clear()
            for trial in runner.run(layouts[:AT_ONCE]):
                if not trial.agrees:
                    smallest = trial
                    return trial.layout
            layouts = layouts[AT_ONCE:]
        return None

    shrink(first.layout, first_failing)
    before, after = len(first.layout.tenants), len(smallest.layout.tenants)
    return [
        f"seeds that disagree: {', '.join(str(trial.layout.seed) for trial in wrong)}",
        f"seed {first.layout.seed}, shrunk from {before} pods to {after}:",
        *smallest.describe(),
        f"replay:  {shlex.join(replay_command(first.layout.seed, running_cluster, cluster))}",
    ]


def replay_command(seed, running_cluster, cluster):
    command = ["kube-harness", "run", "-k", "random_layouts", "--layouts=1", f"--layout-seed={seed}"]
    if running_cluster.profile is None:
        return [*command, f"--cluster-kubeconfig={running_cluster.kubeconfig}", "--cluster-disposable"]
    return [
        *command,
        f"--cluster-provider={running_cluster.provider}",
        f"--cluster-profile={running_cluster.profile.path}",
        f"--cluster-version={'.'.join(map(str, cluster.version))}",
    ]
