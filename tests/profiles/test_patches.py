from hypothesis import given
from hypothesis import strategies as st

from harness.providers.profile.patches import composed, patched

KEYS = st.sampled_from("ab")


def maps(leaves, directives):
    def of(values):
        return st.builds(dict.__or__, st.dictionaries(KEYS, values), directives)

    return of(st.recursive(leaves, of, max_leaves=4))


PLAIN = maps(st.integers(0, 2), st.just({}))
PATCHES = maps(st.none() | st.integers(0, 2), st.sampled_from([{}, {}, {"$patch": "replace"}]))


@given(PLAIN, PATCHES, PATCHES)
def test_a_composed_patch_does_what_its_two_parts_do(base, first, second):
    assert patched(base, composed(first, second)) == patched(patched(base, first), second)


@given(PLAIN, PATCHES)
def test_no_null_or_directive_reaches_a_component(base, patch):
    result = repr(patched(base, patch))

    assert "None" not in result
    assert "$patch" not in result
