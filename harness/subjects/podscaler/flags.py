"""Every flag, its default and its range (PS-52 to PS-54)."""

import math
import os
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from harness.errors import HarnessError
from harness.subjects.podscaler import goflags, log
from harness.subjects.podscaler.goflags import Flag, boolean, duration, integer, number
from harness.subjects.podscaler.resources import FIELDS, RESOURCES, SIDES, Field, Side, amount

Flags = dict[str, Any]

ADMISSION, PRODUCER, UI = "consumer.admission", "producer", "consumer.ui"
USAGE_BASIS = "pod-scaler-authoritative-decrease-usage-basis"
EMULATOR_VARIABLE = "STORAGE_EMULATOR_HOST"
UNNAMED = "default"  # the cluster of a --prometheus-url that has no NAME=


class InvalidFlag(HarnessError):
    """A flag is missing or out of range."""


def authoritative(field: Field) -> str:
    return f"authoritative-{field.resource}-{field.side.removesuffix('s')}"


def max_reduction(field: Field) -> str:
    return f"{authoritative(field)}-max-reduction-percent"


def skip_list(by: str, side: Side) -> str:
    return f"pod-scaler-skip-workload-{by}-{side.removesuffix('s')}-decrease"


def comma_list(text: str) -> list[str]:
    return [word for word in map(str.strip, text.split(",")) if word]


_COMMON = {
    "mode": Flag(str, "", f"{ADMISSION}, {PRODUCER} or {UI}"),
    "cache-dir": Flag(str, "", "the folder that holds the cache; wins over a bucket"),
    "cache-bucket": Flag(str, "", "the GCS bucket that holds the cache; needs the gcs extra"),
    "gcs-credentials-file": Flag(str, "", f"a service account's key; optional with {EMULATOR_VARIABLE}"),
    "cache-reload-interval": Flag(duration, "1h", "how often the webhook and the UI look for a newer cache"),
    "bind-address": Flag(str, "127.0.0.1", "where every listener binds; a pod needs 0.0.0.0"),
    "health-port": Flag(integer, "8081", "serves /healthz and /healthz/ready"),
    "metrics-port": Flag(integer, "9090", "serves /metrics"),
    "loglevel": Flag(str.lower, "debug", "debug, info, warning or error"),
    "log-style": Flag(str, "json", "json or text"),
}
_ADMISSION = {
    "port": Flag(integer, "0", "serves /pods over TLS"),
    "serving-cert-dir": Flag(str, "", "the folder that holds tls.crt and tls.key"),
    "report-address": Flag(str, "", "where 10x warnings are posted; without it none is sent"),
    "report-credentials-file": Flag(str, "", "holds user:password for that address"),
    "cpu-cap": Flag(integer, "10", "the largest CPU request or limit, in cores"),
    "memory-cap": Flag(str, "20Gi", "the largest memory request or limit"),
    "recommendation-buffer-percent": Flag(integer, "20", "headroom added to an increase"),
    "mutate-resource-limits": Flag(boolean, "false", "drop CPU limits; keep memory limits at 2x the request"),
    "percentage-measured": Flag(number, "0", "the share of pods that run apart and with more CPU"),
    "measured-pod-cpu-increase": Flag(number, "50", "how much more CPU they get, in percent"),
    "system-reserved-cpu": Flag(integer, "2", "cores of a node that a measured pod cannot have"),
    "cpu-priority-scheduling": Flag(integer, "8", "a request of this many cores gets a high priority"),
    "failure-escalation-factor": Flag(number, "1.5", "growth for each level of escalation"),
    **{
        authoritative(field): Flag(boolean, "false", "apply decreases, not just log them") for field in FIELDS
    },
    **{max_reduction(field): Flag(number, "1.0", "the largest decrease, as a fraction") for field in FIELDS},
    "authoritative-guaranteed-qos": Flag(boolean, "false", "make each request equal to its limit"),
    USAGE_BASIS: Flag(str.lower, "p80", "decrease towards p80 or peak"),
    **{
        skip_list(by, side): Flag(comma_list, "", "never decrease these; a comma list")
        for by in ("type", "class")
        for side in SIDES
    },
}
_PRODUCER = {
    "prometheus-url": Flag(comma_list, "", "[NAME=]URL of each Prometheus; a comma list"),
    "kubeconfig": Flag(str, "", "each context is an OpenShift cluster whose Prometheus is asked"),
    "kubeconfig-dir": Flag(str, "", "a folder of such files"),
    "kubeconfig-suffix": Flag(str, "", "read only the files of that folder that end so"),
    "produce-once": Flag(boolean, "false", "exit after one cycle"),
    "max-data-age": Flag(duration, "2160h", "forget runs older than this"),
    "ignore-latest": Flag(duration, "0", "leave out the newest samples"),
    "query-step": Flag(duration, "60s", "the time between samples"),
    "failure-escalation-max-level": Flag(integer, "10", "the highest level of escalation"),
    "cpu-throttle-threshold": Flag(number, "0.25", "the share of throttled periods that escalates CPU"),
}
_UI = {"ui-port": Flag(integer, "0", "serves the pages")}
_LEGACY = {
    **{
        f"authoritative-{name}": Flag(boolean, "false", "deprecated: request and limit") for name in RESOURCES
    },
    **{
        f"authoritative-{name}-max-reduction-percent": Flag(
            number, "1.0", "deprecated: bounds the limit only", alias_of=max_reduction(Field("limits", name))
        )
        for name in RESOURCES
    },
    "pprof-port": Flag(integer, "6060", "accepted and ignored"),
    "profile-memory-usage": Flag(boolean, "false", "accepted and ignored"),
    "memory-profile-interval": Flag(duration, "30s", "accepted and ignored"),
    "projected-token-file": Flag(str, "", "accepted and ignored"),
    "no-in-cluster-config": Flag(boolean, "true", "must stay true"),
    "data-dir": Flag(str, "", "accepted and ignored"),
}
GROUPS = {"every mode": _COMMON, ADMISSION: _ADMISSION, PRODUCER: _PRODUCER, UI: _UI, "legacy": _LEGACY}
_ALL = {name: flag for group in GROUPS.values() for name, flag in group.items()}


def _is_memory(text: str) -> bool:
    try:
        return amount("memory", text) > 0
    except ValueError:
        return False


def _is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and "@" not in parts.netloc


def named_address(text: str) -> tuple[str, str]:
    """The two parts of [NAME=]URL."""
    name, _, address = text.partition("=")
    return (name, address) if address and "://" not in name else (UNNAMED, text)


def _are_named_addresses(texts: list[str]) -> bool:
    addresses = dict(map(named_address, texts))
    return len(addresses) == len(texts) and all(map(_is_web_address, addresses.values()))


_Range = tuple[Callable[[Any], bool], str]
_PORT: _Range = (lambda port: 0 <= port < 2**16, "a port")
_NOT_NEGATIVE: _Range = (lambda value: 0 <= value < math.inf, "0 or more")
_POSITIVE: _Range = (lambda value: 0 < value < math.inf, "above 0")
_RANGES: dict[str, _Range] = {
    "mode": (lambda mode: mode in (ADMISSION, PRODUCER, UI), f"{ADMISSION}, {PRODUCER} or {UI}"),
    "loglevel": (lambda level: level in log.LEVELS, "debug, info, warning or error"),
    "log-style": (lambda style: style in ("json", "text"), "json or text"),
    "no-in-cluster-config": (bool, "true: give the producer's own cluster in --kubeconfig"),
    "memory-cap": (_is_memory, "a quantity above 0, such as 20Gi"),
    "percentage-measured": (lambda share: 0 <= share <= 100, "from 0 to 100"),
    "failure-escalation-factor": (lambda factor: 1 < factor < math.inf, "above 1"),
    "cpu-throttle-threshold": (lambda share: 0 < share <= 1, "above 0 and at most 1"),
    "query-step": (lambda step: 1 <= step < math.inf and not step % 1, "a whole number of seconds"),
    "report-address": (lambda text: not text or _is_web_address(text), "an http(s) URL with no password"),
    "prometheus-url": (_are_named_addresses, "http(s) URLs with no password and with different names"),
    USAGE_BASIS: (lambda basis: basis.strip() in ("", "p80", "peak", "max"), "p80 or peak"),
    **{max_reduction(field): (lambda part: 0 <= part <= 1, "a fraction from 0 to 1") for field in FIELDS},
    **dict.fromkeys(("port", "ui-port", "health-port", "metrics-port"), _PORT),
    **dict.fromkeys(("cpu-cap", "max-data-age", "cache-reload-interval"), _POSITIVE),
    **dict.fromkeys(("recommendation-buffer-percent", "measured-pod-cpu-increase"), _NOT_NEGATIVE),
    **dict.fromkeys(("failure-escalation-max-level", "ignore-latest"), _NOT_NEGATIVE),
}
_REQUIRED = {ADMISSION: ("port", "serving-cert-dir"), UI: ("ui-port",), PRODUCER: ()}


def read_flags(arguments: Sequence[str]) -> Flags:
    """Raises MalformedFlag or InvalidFlag."""
    flags = goflags.parse(arguments, _ALL)
    for name, (is_valid, expected) in _RANGES.items():
        if not is_valid(flags[name]):
            raise InvalidFlag(f"--{name} must be {expected}")
    for name in _REQUIRED[flags["mode"]]:
        if not flags[name]:
            raise InvalidFlag(f"--{name} is required with --mode={flags['mode']}")
    if not flags["cache-dir"] and not flags["cache-bucket"]:
        raise InvalidFlag("--cache-dir or --cache-bucket is required")
    if not (flags["cache-dir"] or flags["gcs-credentials-file"] or os.environ.get(EMULATOR_VARIABLE)):
        raise InvalidFlag("--gcs-credentials-file is required with --cache-bucket")
    if flags["report-address"] and not flags["report-credentials-file"]:
        raise InvalidFlag("--report-credentials-file is required with --report-address")
    return flags
