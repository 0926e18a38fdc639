"""Which ends of a container are crashes."""

from types import SimpleNamespace

import pytest

from harness.rehearse.live.view import LiveView, What

RUNNING = {"running": {}}


def ended(code):
    return {"terminated": {"exitCode": code, "containerID": "one"}}


@pytest.mark.parametrize(
    ("policy", "main", "sidecar", "crashed"),
    [
        ("Never", ended(0), ended(143), []),  # the kubelet stops the sidecars of a Job that is done
        ("OnFailure", ended(0), ended(0), []),
        ("Never", ended(1), ended(143), ["main"]),
        ("Never", RUNNING, ended(1), ["sidecar"]),
        ("Always", RUNNING, ended(0), ["sidecar"]),  # as when it fails its liveness probe
        ("Always", ended(0), RUNNING, ["main"]),
    ],
)
def test_a_sidecar_must_run_for_as_long_as_the_containers(policy, main, sidecar, crashed):
    pod = {
        "kind": "Pod",
        "metadata": {"name": "web", "namespace": "shop", "uid": "web"},
        "spec": {
            "restartPolicy": policy,
            "initContainers": [{"name": "setup"}, {"name": "sidecar", "restartPolicy": "Always"}],
            "containers": [{"name": "main"}],
        },
        "status": {
            "initContainerStatuses": [
                {"name": "setup", "state": ended(0)},
                {"name": "sidecar", "state": sidecar},
            ],
            "containerStatuses": [{"name": "main", "state": main}],
        },
    }
    view = LiveView(SimpleNamespace(version=(1, 34)), None)
    view.last_log = lambda *_, **__: ""

    seen = view._changes(None, pod, gone=False)

    assert [each.container for each in seen if each.what is What.CRASHED] == crashed
