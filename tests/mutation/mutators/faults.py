from tests.mutation.mutant import ALLOWED, HIDDEN, mutator, require


@mutator("faults", every_time=(HIDDEN, {}), every_time_but_one=(ALLOWED, {"hits": 1}))
def a_fault_affects_nothing(history, hits=0):
    ends = require(history.notes("fault", phase="end"))
    for number, end in enumerate(history.chance.sample(ends, len(ends))):
        end.body.update(affected=number < hits, reason="the node was empty")
