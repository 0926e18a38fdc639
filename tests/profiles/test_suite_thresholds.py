from harness.cluster.kubelet import SIGNALS
from harness.kube.quantity import parse_quantity
from harness.providers.profile import load_profile
from suites.eviction.settings import DEFAULT_THRESHOLDS


def test_the_eviction_suite_falls_back_on_the_default_profiles_thresholds():
    hard = load_profile("default").kubelet.config()["evictionHard"]

    assert {name: parse_quantity(hard[signal]) for name, signal in SIGNALS.items()} == DEFAULT_THRESHOLDS
