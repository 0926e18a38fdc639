"""Keeping the values of Secrets out of whatever quotes the application: its logs, probes and answers."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote

from harness.kube.objects import Json, dig
from harness.rehearse.inputs.manifest import Manifest

MASK = "[secret]"
_PART = 8  # any so many characters of a value are masked, so a line of it or a cut-off end is too
_WORD = 4  # a shorter value, such as 1, is masked only where it stands alone
_QUOTING = (
    "Unhealthy",
    "ProbeWarning",
    "FailedPreStopHook",
    "FailedPostStartHook",
    "Failed",
    "FailedKillPod",
)


class Censor:
    def __init__(self, secrets: Iterable[Manifest]) -> None:
        forms = {form for each in secrets for value in _values(each.body) for form in _forms(value) if form}
        self._long = "\0".join(form for form in forms if len(form) >= _PART)
        self._short = [
            re.compile(
                f"(?=({re.escape(form)}))" if len(form) >= _WORD else rf"(?<!\w)({re.escape(form)})(?!\w)"
            )
            for form in forms
            if len(form) < _PART
        ]

    def text(self, text: str) -> str:
        spans = [found.span(1) for pattern in self._short for found in pattern.finditer(text)]
        spans += [
            (at, at + _PART) for at in range(len(text) - _PART + 1) if text[at : at + _PART] in self._long
        ]
        hidden = {at for start, end in spans for at in range(start, end)}
        return "".join(
            letter if at not in hidden else MASK * (at - 1 not in hidden) for at, letter in enumerate(text)
        )

    def record(self, kind: str, body: Json) -> Json:
        """For the recorder. It changes the body in place."""
        if kind == "load":
            for error in body["errors"]:
                error |= {key: self.text(error[key]) for key in ("request", "error")}
        elif kind == "Event" and body.get("reason") in _QUOTING:
            body["message"] = self.text(body.get("message", ""))
        elif kind == "Pod":
            for status in statuses_of(body):
                for state in ("state", "lastState"):
                    if "message" in (waiting := dig(status, state, "waiting") or {}):
                        waiting["message"] = self.text(waiting["message"])
        return body


def statuses_of(pod: Json) -> list[Json]:
    return [
        each
        for key in ("initContainerStatuses", "containerStatuses")
        for each in dig(pod, "status", key) or ()
    ]


def _values(secret: Json) -> Iterator[bytes]:
    """The manifest has not been validated yet."""
    for key in ("data", "stringData"):
        for written in secret[key].values() if isinstance(secret.get(key), dict) else ():
            value = str(written).encode(errors="replace")
            if key == "data":
                with suppress(ValueError):
                    value = base64.b64decode(value)
            yield value


def _forms(value: bytes) -> set[str]:
    text = value.decode(errors="replace").strip()
    forms = {text, *map(str.strip, text.splitlines()), quote(text, safe=""), json.dumps(text)[1:-1]}
    forms.add(base64.b64encode(value).decode())
    # Inside a longer text, such as a Basic header, base64 depends on where the value begins.
    shifted = (base64.b64encode(value[skip:]).decode() for skip in (1, 2))
    return forms | {form for form in shifted if len(form) >= _PART}
