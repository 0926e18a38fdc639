import sys
from importlib import import_module

from harness.cli.ending import exit_status_of

step = import_module(f"harness.cli.action.{sys.argv[1]}")  # base, rehearsal or comment
sys.exit(exit_status_of("rehearse", step.main))
