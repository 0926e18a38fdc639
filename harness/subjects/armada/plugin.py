"""What Armada adds to the harness. `fixtures.py` is what it adds to pytest."""

from harness.hooks import modules_in, on_call


def kube_harness_checkers() -> list[object]:
    return [*modules_in("harness.subjects.armada.checkers")]


def kube_harness_commands() -> list[object]:
    return [("armada", "serve or talk to an Armada API", on_call("harness.subjects.armada.command"))]
