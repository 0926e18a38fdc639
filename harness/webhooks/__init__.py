"""A team's own admission webhook under test. See docs/how-to/test-a-webhook.md."""

from harness.webhooks.installation import find, install, run
from harness.webhooks.samples import Sample, sample
from harness.webhooks.webhook import Webhook

__all__ = ["Sample", "Webhook", "find", "install", "run", "sample"]
