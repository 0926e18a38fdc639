"""The public names of `harness.subjects.podscaler`."""

from harness.subjects.podscaler.deploy.installation import STRICTLY_SCALED, install
from harness.subjects.podscaler.deploy.manifests import PRODUCTION_FLAGS
from harness.subjects.podscaler.deploy.monitoring import monitoring

__all__ = ["PRODUCTION_FLAGS", "STRICTLY_SCALED", "install", "monitoring"]
