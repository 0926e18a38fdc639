"""Remove a cluster that `up` or --cluster-keep left running."""

import argparse

from harness import providers
from harness.providers.registry import DEFAULT_NAME


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="kube-harness down", description=__doc__)
    parser.add_argument("--name", default=DEFAULT_NAME, help="of the cluster (default: %(default)s)")
    name = parser.parse_args(arguments).name
    providers.down(name)
    print(f"Removed {name}")
    return 0
