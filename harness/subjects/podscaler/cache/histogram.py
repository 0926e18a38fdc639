"""Log-linear histograms with two significant digits, and their encoding (PS-23 to PS-25)."""

from __future__ import annotations

import base64
import math
import struct
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

_FEWEST_SAMPLES_FOR_P80 = 10
_LARGEST_COUNT = 2**64 - 1
_BIN_HEADER = struct.Struct("bbB")
_POWERS_OF_TEN = {exponent: float(f"1e{exponent}") for exponent in range(-128, 128)}


class Bin(NamedTuple):
    """Digits of 25 and an exponent of 3 stand for 2,500 up to 2,600."""

    digits: int
    exponent: int

    @classmethod
    def of(cls, sample: float) -> Bin:
        """The bin of a sample that is not negative."""
        if sample < _POWERS_OF_TEN[-128]:
            return cls(0, 0)
        if not sample < _POWERS_OF_TEN[127]:
            return cls(-1, 0)
        exponent = math.floor(math.log10(sample))
        digits = math.floor(sample / _POWERS_OF_TEN[exponent] * 10 + 1e-13)
        if digits < 10:  # log10 rounded a sample just under a power of ten up to it
            return cls(99, exponent - 1)
        return cls(10, exponent + 1) if digits == 100 else cls(digits, exponent)

    @property
    def is_number(self) -> bool:
        """False for the digits that the format uses for NaN and infinity."""
        return self.digits == 0 or 10 <= abs(self.digits) <= 99

    @property
    def width(self) -> float:
        return _POWERS_OF_TEN[self.exponent] / 10 if self.digits else 0.0

    @property
    def start(self) -> float:
        edge = self.digits / 10 * _POWERS_OF_TEN[self.exponent]
        return edge - self.width if self.digits < 0 else edge


class Histogram:
    def __init__(self, samples: Iterable[float] = ()) -> None:
        self.counts: dict[Bin, int] = dict(Counter(map(Bin.of, samples)))

    @classmethod
    def decode(cls, text: str) -> Histogram:
        """Raises ValueError."""
        raw = base64.b64decode(text, validate=True)
        histogram, position = cls(), 2
        for _ in range(int.from_bytes(raw[:2], "big")):
            if position + _BIN_HEADER.size > len(raw):
                raise ValueError("it ends before its last bin")
            digits, exponent, extra_bytes = _BIN_HEADER.unpack_from(raw, position)
            if extra_bytes > 7:
                raise ValueError("a count is longer than 8 bytes")
            start, position = position + _BIN_HEADER.size, position + _BIN_HEADER.size + extra_bytes + 1
            histogram._count(Bin(digits, exponent), int.from_bytes(raw[start:position], "little"))
        if position > len(raw):
            raise ValueError("it is cut short")
        return histogram

    def encode(self) -> str:
        raw = bytearray(len(self.counts).to_bytes(2, "big"))
        for (digits, exponent), count in self.bins():
            length = (count.bit_length() + 7) // 8
            raw += _BIN_HEADER.pack(digits, exponent, length - 1) + count.to_bytes(length, "little")
        return base64.b64encode(raw).decode()

    def add(self, other: Histogram) -> None:
        for bin_, count in other.counts.items():
            self._count(bin_, count)

    def _count(self, bin_: Bin, count: int) -> None:
        if count:
            self.counts[bin_] = min(self.counts.get(bin_, 0) + count, _LARGEST_COUNT)

    def bins(self) -> list[tuple[Bin, int]]:
        return sorted(self.counts.items(), key=lambda entry: entry[0].start)

    @property
    def samples(self) -> int:
        return sum(self.counts.values())

    def quantile(self, share: float) -> float:
        """NaN if there is no sample, or one that is not a number."""
        if not all(bin_.is_number for bin_ in self.counts):
            return math.nan
        total = self.samples
        rank, below = min(share * total, total), 0
        for bin_, count in self.bins():
            if below + count >= rank:
                return bin_.start + (rank - below) / count * bin_.width
            below += count
        return math.nan

    @property
    def peak(self) -> float:
        """The upper edge of the highest bin."""
        return self.quantile(1)

    @property
    def baseline(self) -> float:
        """The p80, or the peak when samples are too few for a percentile to mean much."""
        return self.quantile(0.8) if self.samples >= _FEWEST_SAMPLES_FOR_P80 else self.peak
