import pytest

live = [pytest.mark.live, pytest.mark.usefixtures("control_plane_can_run")]
slow = [*live, pytest.mark.slow]


def assert_found(findings, namespace, expected):
    """Exactly these `kind Kind/name` are found in the namespace, each saying all its fragments."""
    found = {
        f"{each.kind} {each.object.partition('/')[2]}": f"{each.cause} {each.mend}"
        for each in findings
        if each.object.startswith(f"{namespace}/")
    }
    assert found.keys() == expected.keys(), found
    for key, fragments in expected.items():
        for fragment in fragments:
            assert fragment in found[key]
