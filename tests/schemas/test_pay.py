from decimal import Decimal

import pytest
from pydantic import ValidationError

from turnmark.schemas.pay import Pay, to_cents

TIERS = [{"under": 7, "amount": 0.25}, {"under": 14, "amount": 0.35}, {"amount": 0.45}]


@pytest.mark.parametrize(
    ("asked", "amount"), [(0, "0.25"), (6, "0.25"), (7, "0.35"), (13, "0.35"), (14, "0.45")]
)
def test_a_tier_goes_by_the_spans_that_are_asked_about(asked, amount):
    content = {"turns": [], "target": None, "spans": [{}] * asked + [{"automatic": "none"}]}
    assert Pay(tiers=TIERS).for_item(content) == Decimal(amount)


def test_a_float_in_the_project_file_is_read_as_written():
    assert [to_cents(Pay(per_item=amount).per_item) for amount in (0.07, 1.1, 0.001)] == [7, 110, 1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"per_hour": "1,200"}, "not an amount"),
        ({"per_hour": -1}, "not an amount"),
        ({"per_hour": float("nan")}, "not an amount"),
        ({"tiers": TIERS[:2]}, "the last takes the rest"),
        ({"tiers": [TIERS[1], TIERS[0], TIERS[2]]}, "from the smallest"),
        ({"tiers": TIERS, "per_item": 1}, "leave out"),
    ],
)
def test_pay_that_could_be_misread_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        Pay(**keys)
