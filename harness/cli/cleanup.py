"""Undo the faults and remove the clusters that killed runs left behind. Live and kept clusters stay."""

import argparse

from harness import providers
from harness.errors import HarnessError
from harness.providers.scratch import sweep_scratch
from harness.undo.recovery import recover


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="kube-harness cleanup", description=__doc__).parse_args(arguments)
    done, failures = [], []
    # Clusters go first: a fault in one that is removed needs no undoing.
    for step in (providers.sweep, sweep_scratch, recover):
        try:
            done += step()
        except HarnessError as error:
            failures.append(str(error))
    for line in done:
        print(line)
    if failures:
        raise HarnessError("\n".join(failures))
    if not done:
        print("Nothing to clean up")
    return 0
