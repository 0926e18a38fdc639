"""The command line. As in the original, an unreadable flag exits 2 and any other fault 1."""

import asyncio
import importlib
import signal

from harness.errors import HarnessError
from harness.subjects.podscaler import log
from harness.subjects.podscaler.flags import ADMISSION, GROUPS, PRODUCER, UI, Flags, read_flags
from harness.subjects.podscaler.goflags import MalformedFlag
from harness.terminal import progress, table

# Each has `async run(flags)`. Only one is imported, as a webhook should start quickly.
_MODES = {ADMISSION: "admission.server", PRODUCER: "producer.cycle", UI: "ui.server"}


def main(arguments: list[str]) -> int:
    if {"-h", "-help", "--help"} & set(arguments):
        print(_usage())
        return 0
    try:
        flags = read_flags(arguments)
        log.configure(flags["loglevel"], flags["log-style"])
        log.adopt_libraries()
        return asyncio.run(_run_until_stopped(flags))
    except MalformedFlag as error:
        progress(f"{error}\nkube-harness pod-scaler --help lists the flags")
        return 2
    except HarnessError as error:
        progress(f"kube-harness pod-scaler: {error}")
        return 1


async def _run_until_stopped(flags: Flags) -> int:
    mode = importlib.import_module(f"{__package__}.{_MODES[flags['mode']]}")
    running = asyncio.create_task(mode.run(flags))
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, running.cancel)
    try:
        await running
    except asyncio.CancelledError:
        log.info("Stopped by a signal.")
        return 1 if flags["mode"] == PRODUCER and flags["produce-once"] else 0
    return 0


def _usage() -> str:
    lines = ["usage: kube-harness pod-scaler --mode=MODE --cache-dir=FOLDER [FLAGS]"]
    for title, group in GROUPS.items():
        rows = [(f"  --{name}={flag.default}", flag.help) for name, flag in group.items()]
        lines += ["", f"{title}:", *table(rows)]
    return "\n".join(lines)
