"""Which faults a random run deals, and the file from which it can be played again."""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from harness.documents import Document, read_documents
from harness.errors import HarnessError

_VERSION = 1
_LONGEST_HOLD = 600
_MOST_ROUNDS = 100_000

# A round has one main fault, and often a lesser one that begins before it and ends after it.
MAIN = (
    "drain",
    "taint",
    "memory_pressure",
    "disk_pressure",
    "pid_pressure",
    "node_loss",
    "partition",
    "kubelet_restart",
    "scheduler_restart",
    "controller_manager_restart",
    "api_server_restart",
)
LESSER = ("pod_kill", "priority_flood", "shrinking_quota", "cpu_pressure")


@dataclass(frozen=True)
class Round:
    faults: Sequence[str]  # each begins inside the one before
    pick: int  # which node or pod, counted round those that there are
    seconds: float  # how long they hold together


def deal(seed: int, available: Sequence[str]) -> Iterator[Round]:
    """Endless rounds. Faults come from shuffled decks, so each is met once before any is met twice."""
    dice = random.Random(seed)

    def deck(names: Sequence[str]) -> Iterator[str]:
        cards = [name for name in names if name in available]
        while cards:
            yield from dice.sample(cards, len(cards))

    main, lesser = deck(MAIN), deck(LESSER)
    while True:
        first = next(main, None)
        second = next(lesser, None) if first is None or dice.random() < 0.6 else None
        if not (faults := [name for name in (second, first) if name]):
            return
        yield Round(faults, pick=dice.randrange(100), seconds=round(dice.uniform(1, 4), 1))


def write_schedule(path: Path, seed: int, rounds: Sequence[Round]) -> None:
    """One round to a line, so that a failing schedule is easy to cut down."""
    lines = ",\n".join(f"  {json.dumps(asdict(one))}" for one in rounds)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(f'{{"version": {_VERSION}, "seed": {seed}, "rounds": [\n{lines}\n]}}\n')
    partial.replace(path)


def read_schedule(path: Path) -> list[Round]:
    documents = read_documents(path)
    if len(documents) != 1:
        raise HarnessError(f"{path}: a schedule is one document, and this file has {len(documents)}")
    document = documents[0]
    match document.value:
        case {"version": int(version)} if version > _VERSION:
            problem = (
                f"schedule format {version} is newer than this kube-harness reads ({_VERSION}); upgrade it"
            )
            raise document.error(problem, "version")
        case {"version": 1, "rounds": list(rounds)} if 0 < len(rounds) <= _MOST_ROUNDS:
            return [_round(document, index) for index in range(len(rounds))]
    raise document.error(f"a schedule needs `version: {_VERSION}` and 1 to {_MOST_ROUNDS:,} `rounds`")


def _round(document: Document, index: int) -> Round:
    match document.value["rounds"][index]:
        case {"faults": [*faults], "pick": int(pick), "seconds": int() | float() as seconds, **rest} if (
            not rest
        ):
            if faults and faults[-1] in MAIN + LESSER and all(name in LESSER for name in faults[:-1]):
                if 0 <= seconds <= _LONGEST_HOLD:
                    return Round(faults, pick, seconds)
                problem = f"`seconds` must be from 0 to {_LONGEST_HOLD}"
            else:
                problem = (
                    f"`faults` takes any of {', '.join(LESSER)}, and last at most one of {', '.join(MAIN)}"
                )
        case _:
            problem = (
                "a round has a list `faults`, a whole number `pick` and a number `seconds`, and nothing else"
            )
    raise document.error(problem, "rounds", index)
