"""`kube-harness prove`: run the suites against misconfigured clusters."""

import argparse
from pathlib import Path

from harness.errors import HarnessError
from harness.prove.campaign import broken_profiles, prove, providers_to_try
from harness.prove.proof import matrix
from harness.prove.runs import Runner
from harness.terminal import progress, table
from harness.verdict import worst


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kube-harness prove",
        description="Show that the checks can fail: start misconfigured clusters, and run the behaviours "
        "that each must break. One counts only if its own check fails, and passes on a healthy cluster.",
        epilog="exit status: 0 all caught; 1 one was missed; 2 bad input; 3 inconclusive",
    )
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help="a broken cluster, or a profile with `mustFail` (default: all)",
    )
    add("--list", action="store_true", help="describe the broken clusters, and run nothing")
    add("--provider", choices=("kind", "native", "sim"), help="default: the cheapest that shows each fault")
    add("--version", metavar="1.34", help="the version of Kubernetes")
    add("--binaries", type=Path, metavar="DIR", help="your own build of Kubernetes' programs")
    add("-j", "--jobs", type=int, default=1, metavar="N", help="how many clusters run at once (default: 1)")
    add("--reports", type=Path, default=Path("reports"), metavar="DIR", help="logs go to DIR/prove/")
    return parser


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    if options.jobs < 1:
        raise HarnessError(f"--jobs must be 1 or more, not {options.jobs}")
    profiles = broken_profiles(options.names)
    if options.list:
        print("\n".join(table((profile.name, profile.description) for profile in profiles)))
        return 0
    runner = Runner(options.reports / "prove", options.version, options.binaries)
    proofs = prove(profiles, providers_to_try(options.provider), runner, options.jobs)
    progress(f"Logs and histories are in {runner.reports}")
    print("\n".join(matrix(proofs)))
    return worst(proof.verdict for proof in proofs).exit_status
