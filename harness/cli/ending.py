"""How a command ends: with an exit status and at most one message, never with a traceback."""

import errno
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from harness.errors import HarnessError, Inconclusive, SetupFailed
from harness.terminal import progress
from harness.verdict import EXIT_BAD_INPUT, Verdict

_UNWRITABLE = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


def exit_status_of(command: str, run: Callable[[], int]) -> int:
    # SIGTERM must unwind like Ctrl-C, or nothing would be torn down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if sys.stdout is None:
            raise HarnessError("cannot write to standard output: it is closed")
        try:
            return run()
        finally:
            _flush()
    except (HarnessError, SetupFailed) as error:
        status, message = EXIT_BAD_INPUT, str(error)
    except OSError as error:
        if error.errno not in _UNWRITABLE:
            raise
        target = f"to {error.filename}" if error.filename else "the output"
        status, message = EXIT_BAD_INPUT, f"cannot write {target}: {error.strerror}"
    except Inconclusive as error:
        status, message = Verdict.INCONCLUSIVE.exit_status, f"inconclusive: {error}"
    except KeyboardInterrupt:
        status, message = 128 + signal.SIGINT, "interrupted"
    with suppress(OSError):  # stderr may be the same closed pipe
        progress(f"kube-harness {command}: {message}")
    return status


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        # Or Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise HarnessError(f"cannot write to standard output: {error.strerror}") from None
