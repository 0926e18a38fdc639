"""Load, made by Locust in child processes and recorded on the history's clock. See docs/how-to/chaos.md."""

from harness.load.api import admissions, churn, evictions
from harness.load.http import locustfile, traffic

__all__ = ["admissions", "churn", "evictions", "locustfile", "traffic"]
