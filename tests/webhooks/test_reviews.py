"""Reading a webhook's answer, and comparing pods."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import ApiError
from harness.webhooks.reviews import outcome
from suites.webhook.pods import differences

HOOK, POD = {"name": "sizer"}, {"spec": {"a": 1}}
specs = st.recursive(
    st.integers(0, 2),
    lambda inner: (
        st.lists(inner, min_size=1, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner, min_size=1)
    ),
    max_leaves=4,
)


def patched(*patch):
    return {"response": {"allowed": True, "patch": base64.b64encode(json.dumps(patch).encode()).decode()}}


def test_a_patch_is_applied_as_the_api_server_would():
    assert outcome(HOOK, POD, {"response": {"allowed": True}}) == POD
    assert outcome(HOOK, POD, patched({"op": "replace", "path": "/spec/b", "value": 2})) == {
        "spec": {"a": 1, "b": 2}
    }
    with pytest.raises(ApiError, match='400 admission webhook "sizer" denied the request: no'):
        outcome(HOOK, POD, {"response": {"allowed": False, "status": {"code": 200, "message": "no"}}})


@pytest.mark.parametrize(
    "reply",
    [
        [],
        {},
        patched({"op": "remove", "path": "/b"}),
        patched(7),
        patched({"op": "add", "path": "/b/c", "value": 1}),
        {"response": {"allowed": True, "patch": "e30x"}},
    ],
)
def test_what_is_no_answer_is_a_failed_call(reply):
    with pytest.raises(ValueError):
        outcome(HOOK, POD, reply)


@given(specs, specs)
def test_specs_differ_exactly_when_a_difference_is_named(one, other):
    assert (differences(one, one), bool(differences(one, other))) == ([], one != other)


def test_a_quantity_s_spelling_is_no_difference_and_no_other_value_is_shown():
    def spec(memory, password):
        return {"containers": [{"resources": {"limits": {"memory": memory}}, "env": [{"value": password}]}]}

    assert differences(spec("1Ki", "old"), spec("1024", "new")) == [
        "spec.containers.0.env.0.value is changed"
    ]
