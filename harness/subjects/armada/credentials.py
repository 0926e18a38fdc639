"""Who is calling, as a file holds it and as a request carries it."""

import base64
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import HarnessError

_LONGEST_FILE = 64 * 1024


@dataclass(frozen=True)
class Credentials:
    authorization: str = field(repr=False)  # the value of that header
    user: str | None = None  # a token does not say

    @classmethod
    def basic(cls, user: str, password: str) -> "Credentials":
        return cls(f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}", user)

    @classmethod
    def read(cls, path: Path) -> "Credentials":
        """A file of one line: `USER:PASSWORD`, or a bearer token. No message ever quotes it."""
        try:
            with path.open("rb") as stream:
                content = stream.read(_LONGEST_FILE + 1)
        except OSError as error:
            raise HarnessError(f"cannot read {path}: {error.strerror}") from None
        line = content.decode(json.detect_encoding(content), errors="replace").strip()
        if len(content) <= _LONGEST_FILE and "\ufffd" not in line:
            if pair := re.fullmatch(r"([^:\n]+):(.+)", line):
                return cls.basic(*pair.groups())
            if re.fullmatch(r"[\w.~+/=-]+", line, re.ASCII):
                return cls(f"Bearer {line}")
        raise HarnessError(f"{path} must hold one line: USER:PASSWORD, or a bearer token")
