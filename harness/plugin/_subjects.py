"""What a test of somebody else's program was run against: that program, or our stand-in for it."""

import pytest

STAND_IN, REAL = "stand-in", "real"


def record_subject(item: pytest.Item, name: str, target: str, *, stand_in: bool) -> None:
    """Tell the summaries, JUnit and Allure. `target` ends the sentence "NAME results are against ..."."""
    import allure

    shown_on = STAND_IN if stand_in else REAL
    about = [("subject", name), ("subject_target", target), ("shown_on", shown_on)]
    item.user_properties += [pair for pair in about if pair not in item.user_properties]
    allure.dynamic.parameter(name, target)
    allure.dynamic.label("subject", name)  # puts that parameter on the report's first page
    allure.dynamic.label("shown_on", shown_on)
    allure.dynamic.tag(shown_on)
