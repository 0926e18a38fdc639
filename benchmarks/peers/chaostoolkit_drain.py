"""Drain a node with chaostoolkit-kubernetes, calling it again each time that it gives up at a budget."""

import json
import sys
import time

from chaosk8s.node.actions import drain_nodes
from chaoslib.exceptions import ActivityFailed

PAUSE_SECONDS = 0.5
MOST_CALLS = 240

began = time.perf_counter()
for gave_up in range(MOST_CALLS):
    try:
        drain_nodes(name=sys.argv[1])
    except ActivityFailed:
        time.sleep(PAUSE_SECONDS)
    else:
        print(json.dumps({"seconds": round(time.perf_counter() - began, 2), "gave_up": gave_up}))
        break
else:
    sys.exit("the node was not drained")
