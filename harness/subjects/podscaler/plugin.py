"""What the pod-scaler adds to the harness. `fixtures.py` is what it adds to pytest."""

from harness.hooks import on_call


def kube_harness_commands() -> list[object]:
    main = on_call("harness.subjects.podscaler.command")
    return [("pod-scaler", "the pod-scaler webhook, producer and UI", main)]
