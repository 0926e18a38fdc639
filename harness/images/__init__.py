"""Container images that are assembled on this machine, with no engine and no registry."""

from harness.images.archive import write_archive
from harness.images.busybox import (
    PAUSE_IMAGE,
    STRESS_CONTEXT,
    STRESS_IMAGE,
    busybox_program,
    pause_archive,
    stress_archive,
)
from harness.images.layer import Layer

__all__ = [
    "PAUSE_IMAGE",
    "STRESS_CONTEXT",
    "STRESS_IMAGE",
    "Layer",
    "busybox_program",
    "pause_archive",
    "stress_archive",
    "write_archive",
]
