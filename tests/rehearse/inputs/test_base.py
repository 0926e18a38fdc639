"""Reading the state before a change."""

import shutil
from pathlib import Path

import pytest

from harness.rehearse.inputs.locations import changes, locate
from tests.rehearse.inputs.samples import CHART, CPU, WEB, replicas, web


def test_the_base_is_the_merge_base(repo):
    repo.propose({"k8s/web.yaml": web(1)}, {"k8s/web.yaml": web(2)}).git("switch", "main")
    repo.commit({"k8s/later.yaml": web(1, "later")}).git("switch", "change")
    inputs = repo.write({"k8s/web.yaml": web(3)}).read("k8s --base-ref main")
    assert (replicas(inputs.base.bundle), replicas(inputs.head)) == ({"web": 1}, {"web": 3})
    assert inputs.base.bundle.built_in[0].document.where() == "main:k8s/web.yaml:1"


def test_git_is_left_alone_and_runs_nothing(repo):
    repo.propose(
        {"k8s/web.yaml": web(1), ".gitattributes": "* filter=f export-ignore"}, {"k8s/web.yaml": WEB}
    )
    hook = repo.write({".git/hooks/post-checkout": "#!/bin/sh\ntouch ran"}).root / ".git/hooks/post-checkout"
    hook.chmod(0o755)
    for key in ("filter.f.smudge", "filter.f.clean", "core.fsmonitor"):
        repo.git("config", key, str(hook))

    def files():
        return {path: path.read_bytes() for path in repo.root.rglob("*") if path.is_file()}

    before = files()
    assert replicas(repo.read("k8s --base-ref main").base.bundle) == {"web": 1}
    assert files() == before


def test_locations_are_relative_to_the_repository(repo, monkeypatch):
    sidecar = WEB.replace("containers:", "containers:\n        - name: proxy").replace("100m", "200m")
    repo.propose({"a/k8s/web.yaml": WEB}, {"a/k8s/web.yaml": sidecar.replace("  replicas: 2\n", "")})
    monkeypatch.chdir("a")
    inputs = repo.read("k8s --base-ref main")
    (new,), (old,) = inputs.head.built_in, inputs.base.bundle.built_in
    assert locate(old, *CPU) == ("a/k8s/web.yaml", 18)
    assert {each.keys[-1]: each.location.line for each in changes(new, old)} == {
        "name": 13,
        "cpu": 18,
        "replicas": 5,
    }
    assert changes(new, None) == [((), ("a/k8s/web.yaml", 1))]
    assert changes(new, new) == []


def test_a_path_may_be_new_or_gone(repo):
    repo.propose({"old/web.yaml": web(1, "old")}, {"new/web.yaml": web(1, "new")})
    shutil.rmtree("old")
    inputs = repo.read("old new --base-ref main")
    assert (replicas(inputs.base.bundle), replicas(inputs.head)) == ({"old": 1}, {"new": 1})
    assert repo.read("new --base-ref main").base.bundle.manifests == []
    assert "cannot read absent" in repo.refusal("new absent --base-ref main")


def test_a_file_from_outside_the_repository_is_never_its_own_base(repo):
    repo.propose({"k8s/web.yaml": WEB, "../rendered.yaml": web(1, "a")}, {})
    assert replicas(repo.read("k8s ../rendered.yaml --base-ref main").base.bundle) == {"web": 2}
    assert "needs a PATH in a git repository" in repo.refusal("../rendered.yaml --base-ref main")


def test_links_are_followed_as_the_base_has_them(repo):
    repo.propose({"v1/web.yaml": web(1), "v2/web.yaml": web(2), "k8s": Path("v1")}, {"k8s": Path("v2")})
    assert replicas(repo.read("k8s --base-ref main").base.bundle) == {"web": 1}


def test_a_submodule_is_read_at_the_base_too(repo):
    repo.write({"k8s/sub/web.yaml": web(1)}).git("init", "k8s/sub")

    def release():
        repo.git("-C", "k8s/sub", "add", "--all")
        repo.git("-C", "k8s/sub", "commit", "--message=release")

    release()
    repo.propose({}, {}).write({"k8s/sub/web.yaml": web(2)})
    release()
    assert replicas(repo.read("k8s --base-ref main").base.bundle) == {"web": 1}


@pytest.mark.parametrize(("before", "count"), [("replicas: 1", 1), (None, 3)])
def test_a_chart_gets_the_values_that_the_base_had(repo, before, count):
    repo.propose(CHART | {"prod.yaml": before}, {"prod.yaml": "replicas: 5"})
    repo.git("worktree", "add", "main", "main")
    for base in ("--base-ref refs/heads/main", "--base main/chart"):
        inputs = repo.read(f"chart --values prod.yaml {base}")
        assert (replicas(inputs.base.bundle), replicas(inputs.head)) == ({"web": count}, {"web": 5})


def test_values_beside_two_copies_serve_both(repo):
    repo.write({name.replace("chart", side): text for side in ("pr", "old") for name, text in CHART.items()})
    base = repo.write({"v.yaml": "replicas: 1"}).read("pr --base old --values v.yaml").base
    assert replicas(base.bundle) == {"web": 1}


def test_an_exclusion_holds_for_both_copies(repo):
    repo.write({f"{side}/{name}.yaml": web(1, name) for side in ("pr", "old") for name in "ab"})
    assert replicas(repo.read("pr --base old --exclude pr/b.yaml").base.bundle) == {"a": 1}


def test_a_base_that_cannot_be_read_blocks_nothing_and_is_not_empty(repo):
    repo.propose({"web.yaml": WEB.replace("100m", "lots")}, {"web.yaml": WEB})
    inputs = repo.read(". --base-ref main")
    assert (inputs.base.bundle, replicas(inputs.head)) == (None, {"web": 2})
    assert inputs.base.unreadable.startswith("main:web.yaml:18: cpu:")


@pytest.mark.parametrize(
    ("clone", "message"),
    [
        ("--depth=1", "no such commit; this clone is shallow"),
        ("--depth=1 --no-single-branch", "lacks the merge base; fetch the history: `git fetch --unshallow"),
        ("--filter=blob:none", "this partial clone lacks origin/main:web.yaml"),
    ],
)
def test_a_clone_that_lacks_the_base_is_told_what_to_do(repo, monkeypatch, clone, message):
    repo.propose({"web.yaml": web(1)}, {"web.yaml": web(2)}).git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", *clone.split(), repo.root.as_uri(), "../clone")
    monkeypatch.chdir("../clone")
    assert message in repo.refusal(". --base-ref origin/main")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--base-ref absent", "there is no such commit"),
        ("--base-ref=--all", "there is no such commit"),
        ("--base absent", "there is no such file or folder"),
        ("--base web.yaml --base-ref main", "not both"),
    ],
)
def test_a_base_that_is_named_wrongly_is_an_error(repo, words, message):
    assert message in repo.commit({"web.yaml": WEB}).refusal(f". {words}")


def test_a_mistyped_path_is_not_taken_for_a_removed_one(repo):
    assert "cannot read prr" in repo.write({"main/web.yaml": WEB}).refusal("prr --base main")
    assert "no Kubernetes object" in repo.write({"pr.yaml": ""}).refusal("pr.yaml --base main/web.yaml")
