"""A test's steps, told to Allure and, when one takes long, to the terminal."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self, TextIO

import allure

_QUIET_SECONDS = 20


class Narration:
    def __init__(self, terminal: TextIO, names: Sequence[str]) -> None:
        self._terminal = terminal
        self._name = names[0]
        self._test_thread = threading.current_thread()
        self._open: list[str] = []
        self._over = threading.Event()
        self._speaker = threading.Thread(target=self._speak, name="progress", daemon=True)

    def __enter__(self) -> Self:
        self._speaker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._speaker.join()

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        __tracebackhide__ = True
        if threading.current_thread() is not self._test_thread:  # Allure's steps form one tree
            yield
            return
        self._open.append(title)
        try:
            with allure.step(title):
                yield
        finally:
            self._open.pop()

    def _speak(self) -> None:
        began = time.monotonic()
        while not self._over.wait(_QUIET_SECONDS):
            for title in self._open[-1:]:
                print(
                    f"\n  {self._name} +{time.monotonic() - began:.0f}s  {title[:110]}",
                    end=" ",
                    file=self._terminal,
                    flush=True,
                )
