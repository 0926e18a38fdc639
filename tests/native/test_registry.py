"""The record of clusters, and what `start`, `down` and `sweep` do with it."""

import json
import stat
import subprocess
import sys
from types import SimpleNamespace

import pytest

from harness import providers
from harness.cli.main import main
from harness.errors import HarnessError
from harness.providers import ClusterRequest, choice, lifecycle, registry

FORMAT_1 = {"version": 1, "provider": "native", "keep": True, "owner": 4242, "token": "0badcafe"}


class Recording:
    """A provider that makes nothing, and notes what it is asked."""

    def __init__(self):
        self.hindrance = None
        self.failure = None
        self.requests = []
        self.removed = []

    def obstacle(self):
        return self.hindrance

    def versions(self):
        return ["1.34"]

    def start(self, request, home):
        self.requests.append(request)
        if self.failure:
            raise self.failure
        return SimpleNamespace(name=home.name, kubeconfig=home.path / "kubeconfig", simulated=False)

    def remove(self, home):
        self.removed.append(home.name)


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch, state):
    stand_ins = SimpleNamespace(**{name: Recording() for name in choice.PREFERENCE})
    for name, provider in vars(stand_ins).items():
        monkeypatch.setitem(sys.modules, f"harness.providers.{name}", provider)
    return stand_ins


def abandon(name, *, keep=False):
    claim = f"from harness.providers.registry import claim; claim({name!r}, provider='kind', keep={keep})"
    subprocess.run([sys.executable, "-c", claim], check=True)


def names():
    return [home.name for home in registry.homes()]


def test_the_default_is_the_first_provider_that_can_run_and_the_reason_is_given(stand_ins, capsys):
    stand_ins.kind.hindrance = "no engine answers"

    providers.start(ClusterRequest(version="v1.33.4"))

    assert [request.version for request in stand_ins.native.requests] == ["1.33"]
    assert "Using the native provider (kind cannot run here: no engine answers)" in capsys.readouterr().err


def test_when_nothing_can_run_every_obstacle_is_listed(stand_ins):
    for name, provider in vars(stand_ins).items():
        provider.hindrance = f"no {name}"

    with pytest.raises(HarnessError, match=r"(?s)no kind.*no native.*no sim"):
        providers.start(ClusterRequest())
    assert main(["doctor"]) == 2


@pytest.mark.parametrize(
    ("request_", "complaint"),
    [
        ({"provider": "minikube"}, "choose one of kind, native, sim, existing"),
        ({"provider": "native"}, "native provider cannot run here: it needs root"),
        ({"version": "1.2"}, "'1.2' is not available"),
        ({"profile": "nope"}, "no such file"),
        ({"name": "../up"}, "cannot name a cluster"),
        ({"name": ""}, "cannot name a cluster"),
        ({"name": "a\n"}, "cannot name a cluster"),
        ({"name": "a" * 41}, "up to 40"),
        ({"context": "prod"}, "give the kubeconfig"),
        ({"provider": "kind", "kubeconfig": "config"}, "no other provider"),
    ],
)
def test_a_bad_request_is_refused_before_anything_starts(stand_ins, request_, complaint):
    stand_ins.native.hindrance = "it needs root"

    with pytest.raises(HarnessError, match=complaint):
        providers.start(ClusterRequest(**request_))
    assert names() == stand_ins.kind.requests == []


def test_a_name_in_use_is_refused_and_its_cluster_is_left_alone(stand_ins):
    providers.start(ClusterRequest(name="mine", keep=True))

    with pytest.raises(HarnessError, match="`kube-harness down --name mine`"):
        providers.start(ClusterRequest(name="mine"))
    assert (names(), stand_ins.kind.removed) == (["mine"], [])


@pytest.mark.parametrize("failure", [HarnessError("no"), KeyboardInterrupt()])
def test_a_start_that_fails_is_removed_even_if_it_was_to_be_kept(stand_ins, failure):
    stand_ins.kind.failure = failure

    with pytest.raises(type(failure)):
        providers.start(ClusterRequest(name="half", keep=True))
    assert (names(), stand_ins.kind.removed) == ([], ["half"])


def test_a_start_sweeps_the_abandoned_and_spares_the_live_and_the_kept(stand_ins):
    providers.start(ClusterRequest(name="live"))
    providers.start(ClusterRequest(name="kept", keep=True))
    registry.find("kept").release()
    abandon("dead")
    abandon("half-started", keep=True)

    providers.start(ClusterRequest(name="dead"))

    assert stand_ins.kind.removed == ["dead", "half-started"]
    assert names() == ["dead", "kept", "live"]


def test_a_leftover_that_cannot_be_removed_fails_cleanup_but_not_a_start(stand_ins, capsys):
    def refuse(home):
        raise HarnessError("the engine is down")

    abandon("stuck")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stand_ins.kind, "remove", refuse)
        providers.start(ClusterRequest(name="next"))
        assert main(["cleanup"]) == 2

    assert capsys.readouterr().err.count("abandoned cluster stuck: the engine is down") == 2
    assert names() == ["next", "stuck"]


def test_down_spares_a_cluster_that_a_run_is_using():
    providers.start(ClusterRequest(name="busy"))

    with pytest.raises(HarnessError, match="in use by process"):
        providers.down("busy")
    with pytest.raises(HarnessError, match=r"no cluster named 'default' \(this user's clusters: busy\)"):
        providers.down("default")


def test_up_ends_with_the_kubeconfig_and_down_frees_the_name(state, capsys):
    assert main(["up"]) == 0
    assert capsys.readouterr().out == f"{state}/clusters/default/kubeconfig\n"
    assert main(["doctor"]) == 0
    assert "default (kind): kept" in capsys.readouterr().out

    assert main(["down"]) == 0
    assert names() == []


def test_doctor_lists_every_supported_version_and_what_can_run_it(stand_ins, capsys):
    stand_ins.kind.versions = lambda: ["1.34", "1.35"]
    stand_ins.native.hindrance = "it needs root"

    main(["doctor"])

    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines() if line.startswith("1.")]
    assert lines[3:] == [
        "1.34 ready on kind, sim; the default",
        "1.35 ready on kind; sim with --cluster-binaries DIR; untested",
        "1.36 cannot run here as it is; sim with --cluster-binaries DIR",
        "1.37 cannot run here as it is; sim with --cluster-binaries DIR; untested",
    ]


def test_an_old_handle_cannot_remove_a_later_cluster_of_the_same_name(stand_ins):
    old = registry.claim("again", provider="kind", keep=False)
    lifecycle.remove(old)
    registry.claim("again", provider="sim", keep=False)

    lifecycle.remove(old)

    assert (names(), stand_ins.kind.removed) == (["again"], ["again"])


def test_a_home_and_its_files_are_private():
    home = registry.claim("private", provider="sim", keep=False)

    assert stat.S_IMODE(home.write("pki/key", "secret").stat().st_mode) == 0o600
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700


def test_format_1_is_read(state):
    registry.write_private(state / "clusters/old/cluster.json", json.dumps(FORMAT_1))

    assert registry.find("old") == registry.Home(
        path=state / "clusters/old", provider="native", keep=True, owner=4242, token="0badcafe"
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (json.dumps(FORMAT_1 | {"version": 2}), "format 2.*upgrade"),
        ("{", "not a readable"),
        ("[]", "not a readable"),
    ],
)
def test_a_record_that_is_newer_or_damaged_is_refused_and_never_swept(state, text, complaint):
    record = registry.write_private(state / "clusters/odd/cluster.json", text)

    with pytest.raises(HarnessError, match=complaint):
        providers.attach("odd")
    assert providers.sweep() == []
    assert record.read_text() == text


def test_a_directory_that_the_harness_did_not_make_is_left_alone(state):
    notes = registry.write_private(state / "clusters/production/notes.txt", "mine")

    assert providers.sweep() == []
    with pytest.raises(HarnessError, match="was not made by kube-harness"):
        providers.start(ClusterRequest(name="production"))
    assert notes.read_text() == "mine"
