from tests.mutation.mutant import ALLOWED, BROKEN, HIDDEN, mutator, require


def run(history, **settings):
    """The seconds of a recording's one load, given these settings."""
    starts = history.notes("load-run", phase="start")
    require(len(starts) == 1)
    starts[0].body.update(settings)
    return [one.body for one in history.notes("load")]


@mutator("traffic", one_more_than_it_may=(BROKEN, {"over": 1}), as_many_as_it_may=(ALLOWED, {"over": 0}))
def a_load_loses(history, over):
    seconds, extra = run(history), history.pick([0, 1, 5])
    run(history, max_failures=sum(one["failures"] for one in seconds) + extra)
    history.pick(one for one in seconds if one["requests"] > 6)["failures"] += extra + over


@mutator("traffic")
def a_loss_shows_only_as_an_error(history):
    second = history.pick(run(history, max_failures=0))
    second["errors"].append({"at": second["from"], "request": "GET /", "error": "connection reset"})


@mutator("traffic", HIDDEN)
def every_request_fails(history):
    for second in run(history, max_failures=None):
        second["failures"] = second["requests"]


@mutator("traffic", HIDDEN)
def a_load_falls_short_of_its_rate(history):
    seconds = run(history)
    reached = sum(one["requests"] for one in seconds) / (seconds[-1]["until"] - seconds[0]["from"])
    run(history, rate=reached / history.chance.uniform(0.1, 0.7))


@mutator("traffic", HIDDEN)
def a_load_falls_silent(history):
    seconds = run(history, rate=2, max_failures=10**6)
    start = history.pick(range(len(seconds) - 5))
    for second in seconds[start : start + 4]:
        second["requests"] = second["failures"] = 0


@mutator("traffic", HIDDEN)
def a_load_lacks_its_start_or_its_end(history):
    run(history)
    history.drop(history.notes("load-run", phase=history.pick(["start", "stop", "end"])))
