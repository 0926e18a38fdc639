import shlex
import time

import pytest

from harness import needs
from harness.clock import scaled
from suites.generated.layouts import generate, shrink
from suites.generated.stage import Stage

pytestmark = pytest.mark.conformance

SHRINK_SECONDS = 60
AT_ONCE = 10


@needs("cluster-wide")
def test_the_scheduler_preempts_as_predicted_in_random_layouts(cluster, namespace, expect, layout_seeds):
    stage = Stage(cluster, namespace, expect)

    trials = stage.run([generate(seed, len(stage.nodes)) for seed in layout_seeds])

    if wrong := [trial for trial in trials if not trial.agrees]:
        raise AssertionError("\n".join(account_of(wrong, stage, cluster)))


def account_of(wrong, stage, cluster):
    first = smallest = wrong[0]
    deadline = time.monotonic() + scaled(SHRINK_SECONDS)

    def first_failing(layouts):
        nonlocal smallest
        while layouts and time.monotonic() < deadline:
            stage.clear()
            for trial in stage.run(layouts[:AT_ONCE]):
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
        f"replay:  {shlex.join(replay_command(first.layout.seed, cluster))}",
    ]


def replay_command(seed, cluster):
    running = cluster.running
    command = ["kube-harness", "run", "-k", "random_layouts", "--layouts=1", f"--layout-seed={seed}"]
    if running.profile is None:
        return [*command, f"--cluster-kubeconfig={running.kubeconfig}", "--cluster-disposable"]
    return [
        *command,
        f"--cluster-provider={running.provider}",
        f"--cluster-profile={running.profile.path}",
        f"--cluster-version={'.'.join(map(str, cluster.version))}",
    ]
