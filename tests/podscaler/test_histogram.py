import base64
import contextlib
import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harness.subjects.podscaler.cache.histogram import Histogram, bin_at, place_at, place_of

samples = st.just(0.0) | st.floats(1e-9, 1e15)
runs = st.lists(samples, min_size=1, max_size=40)
bins = st.builds(place_at, st.integers(10, 99) | st.integers(-128, 127), st.integers(-128, 127))


def test_the_documented_example():
    histogram = Histogram([2.0] * 100)
    assert histogram.encode() == "AAEUAABk"
    assert (histogram.baseline, histogram.peak) == (2.08, 2.1)


def test_a_count_is_little_endian_and_as_short_as_it_can_be():
    assert base64.b64decode(Histogram([0.5] * 258).encode()) == bytes([0, 1, 50, 255, 1, 2, 1])


@given(
    st.dictionaries(bins, st.integers(1, 255), max_size=20)
    | st.dictionaries(bins, st.integers(1, 2**64 - 1), max_size=20)
)
def test_decoding_undoes_encoding(counts):
    histogram = Histogram()
    histogram.counts = counts
    assert Histogram.decode(histogram.encode()).counts == counts


@given(bins, bins)
def test_places_are_in_the_order_of_their_bins(one, other):
    assert (one < other) == (bin_at(one).start < bin_at(other).start)


@given(samples)
@example(999.9999999999999)
@example(0.29)
def test_a_sample_lies_in_its_bin(sample):
    bin_ = bin_at(place_of(sample))
    assert bin_.start * (1 - 1e-12) <= sample <= (bin_.start + bin_.width) * (1 + 1e-12)


@given(runs, st.floats(0.01, 1))
def test_a_quantile_is_within_one_bin_of_the_true_one(run, share):
    true = sorted(run)[math.ceil(share * len(run)) - 1]
    assert Histogram(run).quantile(share) == pytest.approx(true, rel=0.1001, abs=0)


@given(runs, runs)
def test_adding_histograms_is_pooling_their_samples(one, other):
    total = Histogram(one)
    total.add(Histogram(other))
    assert total.encode() == Histogram(other + one).encode()


@given(st.integers(0, 4), st.binary(max_size=24))
def test_any_bytes_are_refused_or_give_a_histogram_that_can_be_used(claimed_bins, rest):
    histogram = Histogram()
    with contextlib.suppress(ValueError):
        histogram = Histogram.decode(base64.b64encode(bytes([0, claimed_bins]) + rest).decode())
    assert not histogram.baseline > histogram.peak + abs(histogram.peak) * 1e-12
    assert Histogram.decode(histogram.encode()).counts == histogram.counts


@pytest.mark.parametrize("text", ["", "AA==", "AAEUAA==", "AAEUAAFk", "AAEUAAlk", "not base64!"])
def test_a_broken_encoding_is_refused(text):
    with pytest.raises(ValueError):
        Histogram.decode(text)
