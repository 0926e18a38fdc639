"""Schedulers that break one promise each: `python -m tests.armada.wrong NAME SERVE-ARGUMENTS`."""

import sys
from dataclasses import replace

from harness.cli.main import main
from harness.subjects.armada.scheduler.round import schedule


def preempts_the_non_preemptible(nodes, queues, jobs, _protected):
    softened = [replace(job, priority_class=replace(job.priority_class, preemptible=True)) for job in jobs]
    return schedule(nodes, queues, softened)


def ignores_fair_share(nodes, queues, jobs, _protected):
    """First come, first served."""
    return schedule(nodes, queues, [replace(job, queue=min(queues)) for job in jobs])


def robs_the_modest(nodes, queues, jobs, _protected):
    """The first queue by name has next to no share."""
    first = min(job.queue for job in jobs) if jobs else None
    skewed = {
        name: replace(one, factor=one.factor * 100) if name == first else one for name, one in queues.items()
    }
    return schedule(nodes, skewed, jobs)


def splits_gangs(nodes, queues, jobs, _protected):
    return schedule(nodes, queues, [replace(job, gang=None) for job in jobs])


if __name__ == "__main__":
    from harness.subjects.armada.scheduler import rounds

    rounds.schedule = globals()[sys.argv[1]]
    sys.exit(main(["armada", "serve", *sys.argv[2:]]))
