"""`kube-harness timeline`: draw a stored history as a page."""

import argparse
from pathlib import Path

from harness.checkers import check
from harness.errors import HarnessError
from harness.history import open_history
from harness.report.timeline import render_timeline


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="kube-harness timeline",
        description="Draw a stored history, and what the checkers find in it, as one self-contained page.",
    )
    parser.add_argument("history", type=Path, metavar="HISTORY", help="as in reports/history/")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: HISTORY, ending in .html")
    options = parser.parse_args(arguments)
    history = open_history(options.history)
    output: Path = options.output or options.history.with_suffix(".html")
    if output.exists() and output.samefile(options.history):
        raise HarnessError(f"{output} is the history itself; name another file with --output")
    page = render_timeline(history, findings=check(history))
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(page, encoding="utf-8")
    except OSError as error:
        raise HarnessError(f"cannot write {output}: {error.strerror}") from error
    print(output)
    return 0
