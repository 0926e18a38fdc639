"""What a profile may say once its parents are merged in. Each ValueError here is worded as the fix."""

import difflib
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from harness.errors import HarnessError
from harness.kube.quantity import parse_quantity
from harness.providers.profile.kubelet_keys import KUBELET_KEYS

MOST_NODES = 1000

_MI = 2**20
_LABEL_PART = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_LABEL_PART}"


def unknown(what: str, given: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    if close := difflib.get_close_matches(given, choices, n=1):
        return f"unknown {what}; did you mean {close[0]}?"
    return f"unknown {what}; choose from {', '.join(choices)}"


def _matching(pattern: str, fix: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(fix)
        return text

    return AfterValidator(check)


def _amount(*, least: int, unit: int = 1, fix: str) -> Callable[[object], int]:
    def parse(value: object) -> int:
        try:
            amount = int(parse_quantity(str(value)) * unit)
        except HarnessError:
            raise ValueError(fix) from None
        if not least <= amount < 2**63:
            raise ValueError(fix)
        return amount

    return parse


def _flag_value(value: object) -> object:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str | int | float) and str(item).isprintable() for item in items):
        raise ValueError("write one line of text, a number, true or false, or a list of those")
    return value


Size = Annotated[int, BeforeValidator(_amount(least=128 * _MI, fix="write 128Mi or more, such as 1Gi"))]
Cpu = Annotated[int, BeforeValidator(_amount(least=1, unit=1000, fix="write cores, such as 2 or 500m"))]
PoolName = Annotated[
    str, _matching(r"[a-z]([-a-z0-9]{0,18}[a-z0-9])?", "use up to 20 lower-case letters, digits and dashes")
]
LabelKey = Annotated[str, _matching(_LABEL_KEY, "write a label key, such as example.com/pool")]
LabelValue = Annotated[str, _matching(f"({_LABEL_PART})?", "use up to 63 letters, digits, -, _ and .")]
FlagName = Annotated[str, _matching(r"[a-z][-a-z0-9_]*", "write the flag's name alone, without -- or =")]
Behaviour = Annotated[str, _matching(r"[A-Z]+-\d+", "write one behaviour id, such as PRE-19")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, alias_generator=to_camel)


class Flagged(Section):
    flags: dict[FlagName, Annotated[object, AfterValidator(_flag_value)]] = {}


class Configured(Flagged):
    config: dict[str, Any] = {}


class KubeletConfig(Section):
    """Values are for the kubelet to judge, except those that a provider has to read."""

    model_config = ConfigDict(extra="allow")

    eviction_hard: dict[str, str] = {}
    eviction_soft: dict[str, str] = {}
    eviction_soft_grace_period: dict[str, str] = {}
    eviction_minimum_reclaim: dict[str, str] = {}

    @model_validator(mode="after")
    def _has_known_keys(self) -> "KubeletConfig":
        for key in self.model_extra or ():
            if key not in KUBELET_KEYS:
                raise ValueError(f"{key}: {unknown('key', key, KUBELET_KEYS)}")
        return self


class KubeletSection(Flagged):
    config: KubeletConfig = KubeletConfig()


class Admitting(Flagged):
    admission: dict[str, dict[str, Any]] = {}


class Taint(Section):
    key: LabelKey
    value: LabelValue = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class PoolSection(Section):
    count: int = Field(1, ge=0, le=MOST_NODES)
    memory: Size = 1024 * _MI
    disk: Size = 2048 * _MI
    pids: int = Field(1000, ge=100, le=2**22)
    cpu: Cpu | None = None
    labels: dict[LabelKey, LabelValue] = {}
    taints: list[Taint] = []
    kubelet: KubeletSection = KubeletSection()


class ProfileFile(Section):
    version: int
    description: str = ""
    extends: str = ""
    must_fail: list[Behaviour] = []
    nodes: dict[PoolName, PoolSection] = {}
    etcd: Flagged = Flagged()
    api_server: Admitting = Admitting()
    scheduler: Configured = Configured()
    controller_manager: Flagged = Flagged()
    kube_proxy: Configured = Configured()
    kubelet: KubeletSection = KubeletSection()

    @model_validator(mode="after")
    def _has_nodes(self) -> "ProfileFile":
        total = sum(pool.count for pool in self.nodes.values())
        if total == 0:
            raise ValueError("it has no nodes; add `extends: default` or `nodes: {worker: {count: 2}}`")
        if total > MOST_NODES:
            raise ValueError(f"it has {total} nodes; the limit is {MOST_NODES}")
        return self
