"""The recommendations of a usage file, packed for the webhook.

Parsing a large file holds Python's global lock for seconds and leaves the heap fragmented. So a child
process does it, running this module, and hands back 24 bytes a workload which need no unpacking.
Files are read one at a time, and that child needs about six times a file's size.
"""

import gc
import subprocess
import sys
from array import array
from bisect import bisect_left
from hashlib import blake2b
from typing import cast

import orjson

from harness.subjects.podscaler import log
from harness.subjects.podscaler.cache.histogram import Histogram
from harness.subjects.podscaler.cache.recommendation import Recommendation, larger, recommend
from harness.subjects.podscaler.cache.usage import Repair, UnreadableCache, UsageFile
from harness.subjects.podscaler.identity import Key
from harness.subjects.podscaler.resources import Resource

_LARGEST_FILE_PARSED_IN_PROCESS = 2**20  # about as much work as starting a child


def key_hash(key: Key) -> int:
    return int.from_bytes(blake2b(orjson.dumps(tuple(key)), digest_size=8).digest())


class Table:
    """Three columns of 64-bit numbers: hashes of keys in order, then their requests, then their limits."""

    def __init__(self, packed: bytes = b"") -> None:
        numbers = memoryview(packed).cast("Q")
        rows = len(numbers) // 3
        self._hashes, self._requests, self._limits = numbers[:rows], numbers[rows:-rows], numbers[-rows:]

    def __len__(self) -> int:
        return len(self._hashes)

    def find(self, hashed_key: int) -> Recommendation | None:
        row = bisect_left(self._hashes, hashed_key)
        if row == len(self._hashes) or self._hashes[row] != hashed_key:
            return None
        return Recommendation(self._requests[row], self._limits[row])


def read_table(content: bytes, *, name: str, resource: Resource, cap: int) -> Table:
    pack = _pack if len(content) <= _LARGEST_FILE_PARSED_IN_PROCESS else _pack_in_child
    repair, packed = pack(content, resource, cap)
    log_repair(name, repair)
    return Table(packed)


def log_repair(name: str, repair: Repair) -> None:
    if any(repair):
        log.warning("Repaired a cache file.", file=name, **repair._asdict())


def _pack(content: bytes, resource: Resource, cap: int) -> tuple[Repair, bytes]:
    found: dict[int, Recommendation] = {}

    def note(key: Key, _: bool, histogram: Histogram) -> None:
        if recommendation := recommend(histogram, resource, cap):
            hashed = key_hash(key)
            found[hashed] = larger(found.get(hashed), recommendation)

    repair = UsageFile.read(content).repair(resource, note)
    hashes = sorted(found)
    requests = [found[hashed].request for hashed in hashes]
    limits = [found[hashed].limit for hashed in hashes]
    return repair, array("Q", hashes + requests + limits).tobytes()


def _pack_in_child(content: bytes, resource: Resource, cap: int) -> tuple[Repair, bytes]:
    command = [sys.executable, "-P", "-m", __name__, resource, str(cap)]
    child = subprocess.run(command, input=content, capture_output=True, check=False)
    if child.returncode:
        complaint = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise UnreadableCache(complaint or f"the process that read it ended with status {child.returncode}")
    repair, _, packed = child.stdout.partition(b"\n")
    return Repair(*orjson.loads(repair)), packed


if __name__ == "__main__":
    gc.disable()  # it would walk millions of objects again and again, and find no garbage
    try:
        counts, columns = _pack(sys.stdin.buffer.read(), cast(Resource, sys.argv[1]), int(sys.argv[2]))
    except UnreadableCache as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(orjson.dumps(tuple(counts)) + b"\n" + columns)
