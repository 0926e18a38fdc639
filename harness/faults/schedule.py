"""Which faults a random run plays, and the file from which it can be played again."""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from harness import hooks
from harness.documents import Document, read_documents
from harness.errors import HarnessError
from harness.faults.fault import Fault

_VERSION = 1
_LONGEST_HOLD = 600
_MOST_ROUNDS = 100_000


@dataclass(frozen=True)
class Round:
    faults: Sequence[str]  # each begins inside the one before
    pick: int  # which node or pod, counted round those that there are
    seconds: float  # how long they hold together


def mixable() -> dict[str, type[Fault]]:
    """The faults that join the random mix, ours and plugins', in an order that does not depend on loading."""
    found = hooks.classes("faults", Fault).values()  # type: ignore[type-abstract]
    return {one.name: one for one in sorted(found, key=lambda one: (one._order, one.name)) if one.mix}


def generate_schedule(seed: int, available: Sequence[type[Fault]]) -> Iterator[Round]:
    """Endless rounds. Faults are shuffled, so each is met once before any is met twice."""
    dice = random.Random(seed)

    def shuffled(mix: str) -> Iterator[str]:
        names = [fault.name for fault in available if fault.mix == mix]
        while names:
            yield from dice.sample(names, len(names))

    main, lesser = shuffled("main"), shuffled("lesser")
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
            known = mixable().values()
            main, lesser = ([one.name for one in known if one.mix == mix] for mix in ("main", "lesser"))
            return [_round(document, index, main, lesser) for index in range(len(rounds))]
    raise document.error(f"a schedule needs `version: {_VERSION}` and 1 to {_MOST_ROUNDS:,} `rounds`")


def _round(document: Document, index: int, main: list[str], lesser: list[str]) -> Round:
    match document.value["rounds"][index]:
        case {"faults": [*faults], "pick": int(pick), "seconds": int() | float() as seconds, **rest} if (
            not rest
        ):
            if faults and faults[-1] in main + lesser and all(name in lesser for name in faults[:-1]):
                if 0 <= seconds <= _LONGEST_HOLD:
                    return Round(faults, pick, seconds)
                problem = f"`seconds` must be from 0 to {_LONGEST_HOLD}"
            else:
                problem = (
                    f"`faults` takes any of {', '.join(lesser)}, and last at most one of {', '.join(main)}"
                ) + "".join(f"; no plugin adds {name!r}" for name in faults if name not in main + lesser)
        case _:
            problem = (
                "a round has a list `faults`, a whole number `pick` and a number `seconds`, and nothing else"
            )
    raise document.error(problem, "rounds", index)
