"""What talks to an Armada API, bundled or real. Nothing here imports the scheduler."""

from harness.subjects.armada import _quieten_grpc

_quieten_grpc()
