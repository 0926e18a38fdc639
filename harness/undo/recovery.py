"""Finish the undoing that killed runs left."""

from contextlib import closing
from operator import not_
from pathlib import Path

from harness import providers
from harness.errors import HarnessError
from harness.kube import Api
from harness.polling import Pace, poll
from harness.providers import ClusterRequest, RunningCluster, registry
from harness.undo.file import Address, JournalFile, journal_directory, read_journal
from harness.undo.journal import Journal
from harness.undo.steps import UndoStep

_PACE = Pace(120)


def recover() -> list[str]:
    """Undo what ended runs left undone, and say what was done. A live run's changes are never touched."""
    paths = sorted(journal_directory().glob("*.jsonl"), reverse=True)
    adopted = {path: file for path in paths if (file := JournalFile.adopt(path))}
    live = [path for path in paths if path not in adopted]
    report, failed = [], False
    for path, file in adopted.items():
        try:
            report += _recover(file, live)
        except HarnessError as error:
            report.append(f"Cannot finish {path}: {error}")
            failed = True
        finally:
            file.release()
    if failed:
        raise HarnessError("\n".join(report))
    return report


def _recover(file: JournalFile, live: list[Path]) -> list[str]:
    address, steps = read_journal(file.path)
    running = _find(address) if address and steps else None
    if not (address and running):
        file.remove()
        return []
    with closing(Api(running.kubeconfig, running.context)) as api:
        if api.server != address.server:
            if address.provider == "existing":
                raise HarnessError(
                    f"it is for {address.server}, but {address.kubeconfig} now leads to {api.server}"
                )
            file.remove()  # a later cluster of the same name
            return []
        # A live run that has made the same change will undo it when it has finished with it.
        theirs = [step for path in live for step in _steps_on(address, path)]
        steps = {number: step for number, step in steps.items() if step not in theirs}
        journal = Journal(running, api)
        journal.resume(file, steps)
        journal.unwind()
        if late := poll(
            lambda: [step for step in steps.values() if step.is_under_way(api)], _PACE, until=not_
        ):
            raise HarnessError(f"the cluster has agreed to {late[0]}, but has not finished doing so")
    return list(dict.fromkeys(f"Undone on {address.name}: {step}" for step in reversed(steps.values())))


def _find(address: Address) -> RunningCluster | None:
    """None if the cluster has gone or is about to, which leaves nothing to undo."""
    if address.provider == "existing":
        return providers.start(ClusterRequest(kubeconfig=Path(address.kubeconfig), context=address.context))
    for home in registry.homes():
        if home.name == address.name:
            try:
                return providers.attach(home.name)
            except HarnessError:
                if home.kept_marker.exists():
                    raise
    return None


def _steps_on(address: Address, path: Path) -> list[UndoStep]:
    other, steps = read_journal(path)
    return list(steps.values()) if other and other.server == address.server else []
