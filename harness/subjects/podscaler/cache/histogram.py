"""Log-linear histograms with two significant digits, and their encoding (PS-23 to PS-25)."""

from __future__ import annotations

import base64
import binascii
import math
import struct
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

_FEWEST_SAMPLES_FOR_P80 = 10
_LARGEST_COUNT = 2**64 - 1
_BIN_HEADER = struct.Struct("bbB")
_POWERS_OF_TEN = {exponent: float(f"1e{exponent}") for exponent in range(-128, 128)}


class Bin(NamedTuple):
    start: float
    width: float
    digits: int
    exponent: int


@cache
def bin_at(digits: int, exponent: int) -> Bin:
    """Digits of 25 and an exponent of 3 stand for 2,500 up to 2,600."""
    if digits == 0:
        return Bin(0.0, 0.0, 0, 0)
    if not 10 <= abs(digits) <= 99:  # the format's way to write NaN and infinity
        return Bin(math.inf, 0.0, -1, 0)
    edge, width = digits / 10 * _POWERS_OF_TEN[exponent], _POWERS_OF_TEN[exponent] / 10
    return Bin(edge if digits > 0 else edge - width, width, digits, exponent)


def bin_of(sample: float) -> Bin:
    """The bin of a sample that is not negative."""
    if sample < _POWERS_OF_TEN[-127]:
        return bin_at(0, 0)
    if not sample < _POWERS_OF_TEN[127]:
        return bin_at(-1, 0)
    exponent = math.floor(math.log10(sample))
    digits = math.floor(sample / _POWERS_OF_TEN[exponent] * 10 + 1e-13)
    if digits < 10:  # log10 rounded a sample just under a power of ten up to it
        return bin_at(99, exponent - 1)
    return bin_at(10, exponent + 1) if digits == 100 else bin_at(digits, exponent)


class Histogram:
    def __init__(self, samples: Iterable[float] = ()) -> None:
        self.counts: dict[Bin, int] = dict(Counter(map(bin_of, samples))) if samples else {}

    @classmethod
    def decode(cls, text: str) -> Histogram:
        """Raises ValueError."""
        raw = binascii.a2b_base64(text, strict_mode=True)
        histogram, bins = cls(), int.from_bytes(raw[:2], "big")
        if len(raw) == 2 + 4 * bins and not any(raw[4::4]) and all(raw[5::4]):
            # Nearly every count fits a byte, and then the bins can be read as columns, which is far quicker.
            signed = memoryview(raw).cast("b")
            counts = dict(zip(map(bin_at, signed[2::4], signed[3::4]), raw[5::4], strict=True))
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

    def _count(self, bins: Iterable[tuple[Bin, int]]) -> None:
        counts = self.counts
        for bin_, count in bins:
            total = counts.get(bin_, 0) + count
            counts[bin_] = total if total < _LARGEST_COUNT else _LARGEST_COUNT

    def bins(self) -> list[tuple[Bin, int]]:
        return sorted(self.counts.items())

    @property
    def samples(self) -> int:
        return sum(self.counts.values())

    def quantile(self, share: float) -> float:
        """NaN if there is no sample."""
        total = self.samples
        rank, below = min(share * total, total), 0
        for bin_ in sorted(self.counts):
            count = self.counts[bin_]
            if below + count >= rank:
                return bin_.start + (rank - below) / count * bin_.width
            below += count
        return math.nan

    @property
    def peak(self) -> float:
        """The upper edge of the highest bin: NaN if there is none, and infinite if a sample was no number."""
        if not self.counts:
            return math.nan
        highest = max(self.counts)
        return highest.start + highest.width

    @property
    def baseline(self) -> float:
        """The p80, or the peak when samples are too few for a percentile to mean much."""
        return self.quantile(0.8) if self.samples >= _FEWEST_SAMPLES_FOR_P80 else self.peak


def _read_bins(raw: bytes, bins: int) -> Iterable[tuple[Bin, int]]:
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
            yield bin_at(digits, exponent), count
    if position > len(raw):
        raise ValueError("it is cut short")
