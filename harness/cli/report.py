"""`kube-harness report`"""

import argparse
from pathlib import Path

from harness.report.allure_page import write_page


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="kube-harness report",
        description="Write the Allure page from the last results, and print its path.",
    )
    parser.add_argument(
        "reports",
        nargs="?",
        type=Path,
        default=Path("reports"),
        help="the run's --cluster-reports (default: reports)",
    )
    print(write_page(parser.parse_args(arguments).reports))
    return 0
