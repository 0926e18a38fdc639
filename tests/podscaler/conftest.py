import logging
import signal

import pytest


@pytest.fixture(autouse=True)
def process_left_as_found(monkeypatch):
    """The command takes over logging and SIGTERM, which other tests share."""
    monkeypatch.setattr(logging.root, "handlers", [])
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)
