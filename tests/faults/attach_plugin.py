"""A pytest plugin that makes a run use the kept cluster that KEPT_CLUSTER names."""

import os

from harness import providers

providers.start = lambda request: providers.attach(os.environ["KEPT_CLUSTER"])
