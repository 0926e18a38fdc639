"""The options that run the user's code. None has a setting, so a pull request cannot ask for them."""

import argparse
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from harness.kube.objects import Ref

DEFAULT_RATE = 20
_MOST_TARGETS = 8  # each takes a Locust process


class Target(NamedTuple):
    service: Ref
    port: str  # a name or a number
    path: str

    def __str__(self) -> str:
        return f"{self.service.namespace}/{self.service.name}:{self.port}{self.path}"


def parse_target(text: str) -> Target:
    if not (found := re.fullmatch(r"([a-z0-9-]+)/([a-z0-9-]+):([a-z0-9-]+)(/[!-~]*)?", text)):
        raise argparse.ArgumentTypeError(
            "write NS/SERVICE:PORT/PATH, such as shop/web:80/ or shop/web:http/cart"
        )
    return Target(Ref(found[1], "Service", found[2]), found[3], found[4] or "/")


def add_live_options(parser: argparse.ArgumentParser, rate: Callable[[str], int]) -> None:
    add = parser.add_argument_group("live, for input that you trust").add_argument
    add("--live", action="store_true", help="run the images on real kubelets, on native or kind")
    add(
        "--image",
        action="append",
        dest="images",
        default=[],
        metavar="ARCHIVE|NAME",
        help="a Docker or OCI archive, or an image in the local engine; may be repeated. Nothing is pulled",
    )
    add(
        "--traffic",
        action="append",
        type=parse_target,
        default=[],
        metavar="NS/SERVICE:PORT/PATH",
        help="send GET requests through this Service during every step; may be repeated",
    )
    add(
        "--locustfile",
        type=Path,
        metavar="FILE",
        help="also run these users, with the first --traffic as host",
    )
    add(
        "--rate",
        type=rate,
        metavar="N",
        help=f"requests a second for each --traffic, and the most tasks for --locustfile "
        f"(default: {DEFAULT_RATE})",
    )


def misuse(given: Mapping[str, Any]) -> str | None:
    if not given["live"]:
        asked = {
            "--image": given["images"],
            "--provider native": given["provider"] == "native",
            **{f"--{name}": given[name] for name in ("traffic", "locustfile", "rate")},
        }
        return next((f"{option} needs --live" for option, value in asked.items() if value), None)
    if given["provider"] == "sim":
        return "--live needs real kubelets: choose --provider native or kind"
    if (given["locustfile"] or given["rate"]) and not given["traffic"]:
        return "--locustfile and --rate need --traffic, to name the Service"
    if len(given["traffic"]) > _MOST_TARGETS:
        return f"give --traffic at most {_MOST_TARGETS} times"
    return None
