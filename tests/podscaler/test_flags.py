import pytest

from harness.subjects.podscaler.command import main
from harness.subjects.podscaler.flags import read_flags
from tests.podscaler.support import REQUIRED_FLAGS


@pytest.mark.parametrize(
    ("flag", "status", "message"),
    [
        (
            "--authoritative-cpu-dry-run=true",
            2,
            "flag provided but not defined: -authoritative-cpu-dry-run\n",
        ),
        ("--cpu-ca=4", 2, "flag provided but not defined: -cpu-ca\n"),
        ("--cpu-cap=1.5", 2, 'invalid value "1.5" for flag -cpu-cap'),
        ("--mutate-resource-limits=yes", 2, 'invalid boolean value "yes"'),
        ("--mutate-resource-limits false", 2, 'unexpected argument "false"'),
        ("--max-data-age=90d", 2, "expected a duration"),
        ("--port", 2, "flag needs an argument: -port"),
        ("--cpu-cap=0", 1, "--cpu-cap must be above 0"),
        ("--memory-cap=20GB", 1, "--memory-cap must be a quantity"),
        ("--percentage-measured=NaN", 1, "from 0 to 100"),
        ("--authoritative-cpu-max-reduction-percent=50", 1, "a fraction from 0 to 1"),
        ("--failure-escalation-factor=1", 1, "above 1"),
        ("--pod-scaler-authoritative-decrease-usage-basis=p99", 1, "p80 or peak"),
        ("--no-in-cluster-config=false", 1, "own cluster in --kubeconfig"),
        ("--mode=", 1, "--mode must be"),
        ("--mode=consumer.ui", 1, "--ui-port is required"),
        ("--cache-dir=", 1, "--cache-dir or --cache-bucket is required"),
        ("--cache-dir= --cache-bucket=b", 1, "--gcs-credentials-file is required"),
        ("--report-address=http://127.0.0.1:1", 1, "--report-credentials-file is required"),
        ("--serving-cert-dir=/nowhere", 1, "needs a tls.crt"),
        ("--mode=producer", 1, "needs --prometheus-url"),
        ("--mode=producer --kubeconfig=/nowhere", 1, "no such file"),
    ],
)
def test_a_bad_flag_is_named(flag, status, message, capsys, monkeypatch):
    for variable in ("KUBECONFIG", "STORAGE_EMULATOR_HOST"):
        monkeypatch.delenv(variable, raising=False)
    assert main([*REQUIRED_FLAGS, *flag.split()]) == status
    assert message in capsys.readouterr().err


def test_flags_are_spelled_as_go_allows():
    words = "-cpu-cap 4 --mutate-resource-limits -authoritative-cpu=T --ignore-latest 1h30.5m"
    flags = read_flags([*REQUIRED_FLAGS, *words.split()])
    assert (flags["cpu-cap"], flags["ignore-latest"]) == (4, 5430)
    assert flags["mutate-resource-limits"] is flags["authoritative-cpu"] is True


def test_the_flags_that_the_original_has_from_prow_are_accepted():
    words = (
        "--profile-memory-usage --memory-profile-interval=1m --no-in-cluster-config --projected-token-file=t"
    )
    assert read_flags([*REQUIRED_FLAGS, *words.split()])["memory-profile-interval"] == 60


def test_the_later_of_a_bound_and_its_old_name_wins():
    old, new = "authoritative-cpu-max-reduction-percent", "authoritative-cpu-limit-max-reduction-percent"
    assert read_flags([*REQUIRED_FLAGS, f"--{old}=0.1", f"--{new}=0.2"])[new] == 0.2
    assert read_flags([*REQUIRED_FLAGS, f"--{new}=0.2", f"--{old}=0.1"])[new] == 0.1


def test_no_default_reaches_beyond_this_machine():
    flags = read_flags(REQUIRED_FLAGS)
    assert (flags["bind-address"], flags["report-address"], flags["prometheus-url"]) == ("127.0.0.1", "", [])
