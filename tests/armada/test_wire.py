"""Pod specs between JSON and protobuf."""

from contextlib import suppress

from armada_client.k8s.io.api.core.v1.generated_pb2 import PodSpec
from hypothesis import given
from hypothesis import strategies as st

from harness.subjects.armada.wire import Misfit, from_json, to_json

AWKWARD = {
    "terminationGracePeriodSeconds": 0,
    "hostPID": False,
    "overhead": {"cpu": "200m"},
    "volumes": [{"name": "a", "emptyDir": {}}, {"name": "b", "configMap": {"name": "c", "optional": True}}],
    "containers": [
        {
            "name": "main",
            "envFrom": [{"secretRef": {"name": "s"}}],
            "livenessProbe": {"httpGet": {"port": 80}, "periodSeconds": 1},
            "readinessProbe": {"tcpSocket": {"port": "http"}},
        }
    ],
}


def test_inlined_structs_quantities_and_ports_come_back_as_they_were():
    message = from_json(PodSpec, AWKWARD)
    assert message.volumes[1].volumeSource.configMap.localObjectReference.name == "c"
    assert message.containers[0].readinessProbe.handler.tcpSocket.port.strVal == "http"
    assert to_json(PodSpec.FromString(message.SerializeToString())) == AWKWARD


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(part, (*path, key))


def replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    return copy


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text()


@given(
    st.sampled_from(list(places(AWKWARD))), SCALARS | st.lists(SCALARS) | st.dictionaries(st.text(), SCALARS)
)
def test_any_json_is_a_misfit_or_converts_both_ways(path, junk):
    with suppress(Misfit):
        message = from_json(PodSpec, replaced(AWKWARD, path, junk))
        assert from_json(PodSpec, to_json(message)) == message
