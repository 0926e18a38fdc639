from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.kube.quantity import format_quantity, parse_quantity


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("500m", Fraction(1, 2)),
        ("1.5Gi", 3 << 29),
        ("2k", 2000),
        ("1E", 10**18),
        ("1E3", 1000),
        (".5", Fraction(1, 2)),
        (0.1, Fraction(1, 10)),
    ],
)
def test_each_form_is_read_exactly(text, amount):
    assert parse_quantity(text) == amount


@pytest.mark.parametrize(
    "text", ["", "NaN", "1K", "1GB", "1 Gi", "1,5", "Mi", "1e999999", "1\n", "\u0661", True]
)
def test_what_kubernetes_refuses_is_refused(text):
    with pytest.raises(HarnessError, match="is not a quantity"):
        parse_quantity(text)


@given(st.integers(0, 2**60), st.sampled_from([1, 1000]), st.sampled_from(["cpu", "limits.memory"]))
def test_a_formatted_amount_reads_back(count, divisor, resource):
    amount = Fraction(count, divisor)

    assert parse_quantity(format_quantity(amount, resource)) == amount
