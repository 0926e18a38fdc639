"""Run each row beside its peer, and write the medians and ratios to reports/bench.json."""

import argparse
import importlib
import json
import os

from benchmarks.measuring import ROOT
from harness.terminal import progress, table

REPORT = ROOT / "reports" / "bench.json"
TARGETS = {
    "cluster-up": 0.15,
    "scenario": 0.5,
    "drain": 0.3,
    "live": 0.6,
    "notice": 0.05,
    "record": 0.25,
    "check-growth": 1.2,
    "plugin-overhead": 1.05,
    "parallel": 0.45,
    "upstream": 0.1,
    "rehearse-small": 1.5,
    "rehearse-change": 10,
    "rehearse-change-large": 40,
    "rehearse-zones": 40,
    "rehearse-fleet": 0.2,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"only these, keeping the others: {', '.join(TARGETS)}")
    chosen = parser.parse_args().rows
    if unknown := set(chosen) - TARGETS.keys():
        parser.error(f"no such row: {', '.join(sorted(unknown))}")

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process would time the compiler
    report = json.loads(REPORT.read_text()) if chosen and REPORT.exists() else {}
    for name in chosen or TARGETS:
        progress(f"{name} (load average {os.getloadavg()[0]:.1f})")
        row = importlib.import_module(f"benchmarks.rows.{name.replace('-', '_')}").measure()
        if row is None:
            continue
        report[name] = row | {"target": TARGETS[name], "cores": os.cpu_count()}
        REPORT.write_text(json.dumps(report, indent=2) + "\n")

    lines = [("row", "ours, s", "peer, s", "ratio", "target", "")]
    for name, row in report.items():
        figures = (f"{row[key]:.4g}" for key in ("ours", "peer", "ratio", "target"))
        met = row["ratio"] <= row["target"] and not row.get("too_large")
        lines.append((name, *figures, "met" if met else "missed"))
    print(*table(lines), f"all figures: {os.path.relpath(REPORT)}", sep="\n")


if __name__ == "__main__":
    main()
