from datetime import date
from decimal import Decimal
from enum import Enum

from pydantic import BaseModel, ConfigDict
from support import BIG


class Way(Enum):
    CARD = "card"
    CASH = "cash"


class Refund(BaseModel):
    model_config = ConfigDict(strict=True)

    order: int
    amount: Decimal
    on: date
    way: Way = Way.CARD
    note: str | None = None


def test_a_model_is_the_form_and_the_value(turn, person):
    amount = Decimal("12345678901234567890.12")
    person.will(content={"order": BIG, "amount": amount, "on": "2026-01-02"})
    assert turn.ask("How much?", Refund).value == Refund(order=BIG, amount=amount, on=date(2026, 1, 2))


def test_a_model_may_be_a_result(turn):
    result = turn.run("draft", {}, lambda: Refund(order=1, amount=Decimal("1.10"), on=date(2026, 1, 2)))
    assert result == {"order": 1, "amount": "1.10", "on": "2026-01-02", "way": "card", "note": None}
