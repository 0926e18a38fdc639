"""The few calls to GitHub that a comment needs."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from harness.kube.objects import Json, dig

_PAGE = 100
_TIMEOUT_SECONDS = 30
_WORKFLOWS_LOGIN = "github-actions[bot]"


class Refused(Exception):
    """Its message never quotes the request or the answer, either of which could hold the token."""


def call(method: str, path: str, body: Json | None = None) -> Any:
    """`path` starts below the repository."""
    return _send(
        method, f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}", body
    )


def every(path: str) -> Iterator[Json]:
    for page in count(1):
        items = call("GET", f"{path}?per_page={_PAGE}&page={page}")
        yield from items
        if len(items) < _PAGE:
            return


def own_login() -> str:
    """The REST API tells this only to a person's token."""
    with suppress(Refused):
        answer = _send("POST", os.environ["GITHUB_GRAPHQL_URL"], {"query": "{viewer{login}}"})
        return dig(answer, "data", "viewer", "login") or _WORKFLOWS_LOGIN
    return _WORKFLOWS_LOGIN


def _send(method: str, url: str, body: Json | None) -> Any:
    headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
    request = Request(url, json.dumps(body).encode() if body else None, headers, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['INPUT_TOKEN'].strip()}")
    try:
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            return json.loads(response.read() or "null")
    except HTTPError as error:
        advice = "; the job needs `pull-requests: write`, which a fork's never has" * (
            error.code in (403, 404)
        )
        raise Refused(f"GitHub answered {error.code}{advice}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise Refused(f"GitHub gave no usable answer: {type(error).__name__}") from None
