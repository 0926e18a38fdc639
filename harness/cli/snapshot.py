"""`kube-harness snapshot`: read a cluster into a file for `rehearse`."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from harness import providers
from harness.errors import HarnessError
from harness.kube import Api
from harness.rehearse.snapshot import take_snapshot
from harness.terminal import progress


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="kube-harness snapshot",
        description="Read nodes, workloads, policies and running pods into a file for `rehearse`. "
        "It only lists, and takes no Secrets, ConfigMaps, commands or environment values.",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--kubeconfig", type=Path, metavar="FILE", help="of the cluster; none is used unless named"
    )
    source.add_argument("--name", help="of a cluster that `kube-harness up` started")
    parser.add_argument("--context", help="in that kubeconfig (default: its current one)")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="default: standard output")
    options = parser.parse_args(arguments)

    kubeconfig = options.kubeconfig or providers.attach(options.name).kubeconfig
    with closing(Api(kubeconfig.expanduser(), options.context)) as api:
        snapshot = take_snapshot(api)
    if options.output is None or str(options.output) == "-":
        sys.stdout.buffer.write(snapshot)
        return 0
    try:
        options.output.write_bytes(snapshot)
    except OSError as error:
        raise HarnessError(f"cannot write {options.output}: {error.strerror}") from None
    progress(f"Wrote {options.output}")
    return 0
