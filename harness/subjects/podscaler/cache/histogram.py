"""Log-linear histograms with two significant digits, and their encoding (PS-23 to PS-25).

The encoding is base64 of the number of bins (2 bytes, big-endian), and then for each bin in order: its
digits, its exponent and the length of its count less one (a byte each), and the count (little-endian).
"""

from __future__ import annotations

import base64
import binascii
import math
import re
import struct
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

_FEWEST_SAMPLES_FOR_P80 = 10
_LARGEST_COUNT = 2**64 - 1
_BIN_HEADER = struct.Struct("bbB")
_POWERS_OF_TEN = {exponent: float(f"1e{exponent}") for exponent in range(-128, 128)}
# Nearly every histogram has only positive bins with counts of one byte, and can be read as two columns.
_PLAIN = re.compile(rb"..(?:[\x0a-\x63].\0[^\0])*", re.DOTALL)

# A bin goes by its place: a number in the order of the bins, which is quick to hash and to compare.
_ZERO, _NO_NUMBER = -(2**16), 2**16


class Bin(NamedTuple):
    start: float
    width: float
    digits: int
    exponent: int


def place_at(digits: int, exponent: int) -> int:
    """Digits of 25 and an exponent of 3 stand for 2,500 up to 2,600."""
    if digits == 0:
        return _ZERO
    if not 10 <= abs(digits) <= 99:  # the format's way to write NaN and infinity
        return _NO_NUMBER
    place = exponent * 256 + abs(digits)  # its two bytes, read as one number
    return place if digits > 0 else 2 * _ZERO - place


def place_of(sample: float) -> int:
    """Of a sample that is not negative."""
    if sample < _POWERS_OF_TEN[-127]:
        return _ZERO
    if not sample < _POWERS_OF_TEN[127]:
        return _NO_NUMBER
    exponent = math.floor(math.log10(sample))
    digits = math.floor(sample / _POWERS_OF_TEN[exponent] * 10 + 1e-13)
    if digits < 10:  # log10 rounded a sample just under a power of ten up to it
        return place_at(99, exponent - 1)
    return place_at(10, exponent + 1) if digits == 100 else place_at(digits, exponent)


@cache
def bin_at(place: int) -> Bin:
    if place == _ZERO:
        return Bin(0.0, 0.0, 0, 0)
    if place == _NO_NUMBER:
        return Bin(math.inf, 0.0, -1, 0)
    exponent, digits = divmod(place if place > _ZERO else 2 * _ZERO - place, 256)
    edge, width = digits / 10 * _POWERS_OF_TEN[exponent], _POWERS_OF_TEN[exponent] / 10
    if place > _ZERO:
        return Bin(edge, width, digits, exponent)
    return Bin(-edge - width, width, -digits, exponent)


@lru_cache(maxsize=512)
def _places(bins: int) -> struct.Struct:
    return struct.Struct("<2x" + "h2x" * bins)


class Histogram:
    __slots__ = ("counts",)

    def __init__(self, samples: Iterable[float] = ()) -> None:
        self.counts: dict[int, int] = dict(Counter(map(place_of, samples))) if samples else {}

    @classmethod
    def decode(cls, text: str) -> Histogram:
        """Raises ValueError."""
        raw = binascii.a2b_base64(text, strict_mode=True)
        histogram, bins = cls(), int.from_bytes(raw[:2])
        if len(raw) == 2 + 4 * bins and _PLAIN.fullmatch(raw):
            counts = dict(zip(_places(bins).unpack(raw), raw[5::4]))  # noqa: B905
            if len(counts) == bins:
                histogram.counts = counts
                return histogram
        histogram._count(_read_bins(raw, bins))
        return histogram

    def encode(self) -> str:
        raw = bytearray(len(self.counts).to_bytes(2, "big"))
        for bin_, count in self.bins():
            length = (count.bit_length() + 7) // 8
            raw += _BIN_HEADER.pack(bin_.digits, bin_.exponent, length - 1) + count.to_bytes(length, "little")
        return base64.b64encode(raw).decode()

    def add(self, other: Histogram) -> None:
        if self.counts:
            self._count(other.counts.items())
        else:
            self.counts = other.counts.copy()

    def _count(self, bins: Iterable[tuple[int, int]]) -> None:
        counts = self.counts
        for place, count in bins:
            if place in counts:
                counts[place] += count
            else:
                counts[place] = count

    def bins(self) -> list[tuple[Bin, int]]:
        return [(bin_at(place), min(count, _LARGEST_COUNT)) for place, count in sorted(self.counts.items())]

    @property
    def samples(self) -> int:
        return sum(self.counts.values())

    def quantile(self, share: float) -> float:
        """NaN if there is no sample."""
        counts = self.counts
        total = sum(counts.values())
        rank, below = share * total, total
        for place in sorted(counts, reverse=True):  # what is asked for is near the top
            below -= counts[place]
            if below < rank or not below:
                bin_ = bin_at(place)
                return bin_.start + min(1, (rank - below) / counts[place]) * bin_.width
        return math.nan

    @property
    def peak(self) -> float:
        """The upper edge of the highest bin: NaN if there is none, and infinite if a sample was no number."""
        if not self.counts:
            return math.nan
        highest = bin_at(max(self.counts))
        return highest.start + highest.width

    @property
    def baseline(self) -> float:
        """The p80, or the peak when samples are too few for a percentile to mean much."""
        return self.quantile(0.8) if self.samples >= _FEWEST_SAMPLES_FOR_P80 else self.peak


def _read_bins(raw: bytes, bins: int) -> Iterable[tuple[int, int]]:
    position = 2
    for _ in range(bins):
        start = position + _BIN_HEADER.size
        if start > len(raw):
            raise ValueError("it ends before its last bin")
        digits, exponent, extra_bytes = _BIN_HEADER.unpack_from(raw, position)
        if extra_bytes > 7:
            raise ValueError("a count is longer than 8 bytes")
        position = start + extra_bytes + 1
        if count := int.from_bytes(raw[start:position], "little"):
            yield place_at(digits, exponent), count
    if position > len(raw):
        raise ValueError("it is cut short")
