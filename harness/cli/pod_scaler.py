"""kube-harness pod-scaler: run the webhook, the producer or the UI."""

from harness.subjects.podscaler.command import main

__all__ = ["main"]
