"""A compact scheduler that serves Armada's API: a reference target for the suite, not a production one."""

from harness.subjects.armada import _quieten_grpc

_quieten_grpc()
