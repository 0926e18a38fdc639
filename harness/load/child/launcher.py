"""Run Locust on a lead: `python launcher.py SECONDS [LOCUST ARGUMENTS]`.

Standard input is the lead. "." asks Locust to stop. The lead's end kills the process group, so the load
cannot outlive the harness however that dies; "?" does so too, after printing the stack.
Standard output is kept for the reporter.
"""

import os
import signal
import sys
import time
import traceback
from _thread import get_ident, start_new_thread
from select import select  # bound now, before gevent replaces it

_SECONDS_TO_STOP = 60
_FRAMES_SHOWN = 4


def _hold_lead(lead: int, seconds: float, main_thread: int) -> None:
    """Runs in a real thread, which a locustfile that never yields cannot starve."""
    deadline = time.monotonic() + seconds
    asked_to_stop = False
    while True:
        readable, _, _ = select([lead], [], [], max(0, deadline - time.monotonic()))
        word = os.read(lead, 1) if readable else None
        if word == b"?":
            _print_stack(main_thread)
        if word in (b"", b"?") or asked_to_stop:
            os.killpg(0, signal.SIGKILL)
        asked_to_stop = True
        deadline = time.monotonic() + _SECONDS_TO_STOP
        os.kill(os.getpid(), signal.SIGTERM)


def _print_stack(thread: int) -> None:
    frames = traceback.extract_stack(sys._current_frames()[thread])
    own = [frame for frame in frames if not frame.filename.startswith("<frozen")][-_FRAMES_SHOWN:]
    os.write(2, "".join(["Locust was at:\n", *traceback.format_list(own)]).encode(errors="replace"))


def _main() -> None:
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    start_new_thread(_hold_lead, (os.dup(0), float(sys.argv.pop(1)), get_ident()))
    reports = os.dup(1)
    os.environ["KUBE_HARNESS_REPORT_FD"] = str(reports)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    from locust.main import main

    os.write(reports, b'{"event": "loaded"}\n')
    main()  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    _main()
