"""The action on a pull request, with stand-ins for GitHub and its runner."""

import json
import os
import re
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from harness.cli.action import base, comment, outcome
from harness.errors import HarnessError
from harness.findings import Finding
from harness.rehearse import kinds
from harness.rehearse.findings import Report
from harness.rehearse.plan import parse_plan
from harness.rehearse.run import rehearse
from tests.docs.manual import ROOT, blocks
from tests.rehearse.formats.github import BASIC, BOT, TOKEN, GitHub
from tests.rehearse.formats.test_cause_lines import BASE, BUDGET

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
BLOCKED = Finding(kinds.DRAIN_BLOCKED, "shop/Deployment/web", "It blocks.", "Allow one.")
FAILED = Report(findings=[BLOCKED])
# The change also holds modules that Python would find first, if it looked in the work tree.
CHANGE = {"k8s/budget.yaml": BUDGET.replace("2", "3")}
CHANGE |= dict.fromkeys(["harness/__init__.py", "venv.py", "pip.py", "json.py"], "raise SystemExit(99)")


@pytest.fixture
def github(tmp_path, monkeypatch):
    with GitHub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        variables = {"SERVER_URL": server.url, "API_URL": server.url, "GRAPHQL_URL": f"{server.url}/graphql"}
        variables |= {"REPOSITORY": "acme/shop", "RUN_ID": "1", "WORKFLOW": "Rehearse", "JOB": "rehearse"}
        variables |= {name: tmp_path / name for name in ("EVENT_PATH", "OUTPUT", "STEP_SUMMARY")}
        for name, value in variables.items():
            monkeypatch.setenv(f"GITHUB_{name}", str(value))
        monkeypatch.setenv("RUNNER_TEMP", str(tmp_path / "runner"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name, value in {"REHEARSE": "k8s", "TOKEN": TOKEN, "COMMENT": "true"}.items():
            monkeypatch.setenv(f"INPUT_{name}", value)
        announce(server, "b" * 40, "c" * 40)
        yield server
        server.shutdown()


def runner_file(name):
    return Path(os.environ[f"GITHUB_{name}"])


def announce(github, base, head):
    github.head = head
    request = {"number": 7, "base": {"sha": base, "ref": "main"}, "head": {"sha": head}}
    runner_file("EVENT_PATH").write_text(json.dumps({"pull_request": request}))


def publish(report):
    outcome.record(report)
    assert comment.main() == 0


@pytest.mark.parametrize("login", [BOT, "an-app[bot]"])
def test_one_comment_is_edited_in_place_however_many_others_there_are(github, login):
    github.login = login
    for _ in range(200):
        github.add("reviewer", "Looks good")
    publish(FAILED)
    assert "1 finding" in github.comments[201]["body"]

    publish(Report())

    assert len(github.comments) == 201
    assert "No findings" in github.comments[201]["body"]


def test_a_copy_of_the_marker_is_left_alone_and_a_twin_is_removed(github):
    publish(FAILED)
    body = github.comments.pop(1)["body"]
    for login, text in [
        ("stranger", body),
        ("other[bot]", body),
        (BOT, f"> {body}"),
        (BOT, body),
        (BOT, body),
    ]:
        github.add(login, text)

    publish(Report())

    *others, ours = github.bodies()
    assert others == [body, body, f"> {body}"]
    assert "No findings" in ours


def test_each_environment_has_its_own_comment_whatever_its_steps(github, monkeypatch):
    for words in ("--env prod", "--env=staging", "k8s/a", "k8s/b", "--env prod --drain all"):
        monkeypatch.setenv("INPUT_REHEARSE", words)
        publish(FAILED)

    assert re.findall("Rehearsal of (.*):", "".join(github.bodies())) == ["prod", "staging", "k8s/a", "k8s/b"]


@pytest.mark.parametrize(
    ("report", "comments"),
    [
        (Report(), 0),
        (Report(existing=[BLOCKED], existing_warnings=[BLOCKED], accepted=[BLOCKED]), 0),
        (Report(unsettled="No workload."), 1),
        (Report(warnings=[BLOCKED]), 1),
        (Report(fixed=[BLOCKED]), 1),
        (Report(not_covered=["An operator."]), 0),
        (Report(not_covered=["A changed operator."], change_has_gaps=True), 1),
        (Report(added_acceptances=["drain-blocked *"]), 1),
        (Report(findings=[replace(BLOCKED, cause="word " * 500)] * 100), 1),
    ],
)
def test_it_comments_only_on_news_and_always_writes_the_summary(github, report, comments):
    publish(report)

    assert len(github.comments) == comments
    assert runner_file("STEP_SUMMARY").read_text().startswith("## Rehearsal of k8s")


@pytest.mark.parametrize(("change", "comments"), [({"README": ""}, 0), ({"k8s/values.yaml": "a: 1"}, 1)])
def test_only_a_gap_in_the_change_itself_is_news(repo, github, change, comments):
    repo.propose(BASE | {"k8s/db.yaml": "{apiVersion: a.example/v1, kind: Db, metadata: {name: db}}"}, change)

    report = rehearse(parse_plan(["k8s", "--base-ref", "main"]))
    publish(replace(report, unsettled=None))

    assert len(github.comments) == comments


@pytest.mark.parametrize("status", [403, 404, 500])
def test_where_it_may_not_comment_there_is_the_summary(github, capsys, status):
    github.refusal = status

    publish(FAILED)

    log = capsys.readouterr().out
    assert re.fullmatch(f"::notice .*summary.*{status}.*\n", log)
    assert TOKEN not in log
    assert "It blocks." in runner_file("STEP_SUMMARY").read_text()


def test_no_comment_when_told_not_to_or_overtaken_or_pushed_to(github, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("INPUT_COMMENT", "false")
        publish(FAILED)
    github.head = "d" * 40
    publish(FAILED)
    runner_file("EVENT_PATH").write_text("{}")
    publish(FAILED)

    assert github.comments == {}
    assert runner_file("STEP_SUMMARY").read_text().count("It blocks.") == 3


@pytest.mark.parametrize(("error", "words"), [(HarnessError("@a"), "`@a`"), (KeyError(), "did not finish")])
def test_a_run_with_no_verdict_replaces_an_earlier_pass(github, error, words):
    publish(Report(fixed=[BLOCKED]))

    with pytest.raises(type(error)), outcome.recording_errors():
        raise error
    comment.main()

    (body,) = github.bodies()
    assert "No verdict" in body
    assert words in body


@pytest.fixture
def check_out(repo, github, tmp_path, monkeypatch):
    """As actions/checkout does. Main has moved since the branch, and again since the event's base."""
    commits = {}

    def note(name):
        commits[name] = repo.git("rev-parse", "HEAD").strip()

    repo.commit(BASE).git("switch", "--create", "change")
    note("fork point")
    repo.commit(CHANGE).commit({"README": ""})
    note("head")
    repo.git("switch", "main")
    for name in ("base", "tip"):
        repo.commit({name: ""})
        note(name)
    repo.git("switch", "--create", "trial")
    repo.git("merge", "--no-edit", "change")
    note("merge")
    announce(github, commits["base"], commits["head"])
    monkeypatch.setenv("GITHUB_SHA", commits["merge"])

    def check_out(name, *options, credentials=False):
        repo.git("init", tmp_path / "work")
        monkeypatch.chdir(tmp_path / "work")
        repo.git("fetch", *options, repo.root.as_uri(), commits[name])
        repo.git("checkout", commits[name])
        repo.git("remote", "add", "origin", f"{github.url}/repo")
        if credentials:
            repo.git("config", f"http.{github.url}/.extraheader", f"AUTHORIZATION: basic {BASIC}")
        return commits

    return check_out


@pytest.mark.parametrize(
    ("name", "options", "credentials", "expected"),
    [
        ("merge", ["--depth=1"], False, "tip"),
        ("merge", ["--depth=1"], True, "tip"),
        ("merge", [], False, "tip"),
        ("head", ["--depth=1"], False, "fork point"),
        ("head", [], False, "fork point"),
    ],
)
def test_the_base_is_found_from_any_checkout(repo, check_out, name, options, credentials, expected):
    commits = check_out(name, *options, credentials=credentials)

    assert base.main() == 0

    assert runner_file("OUTPUT").read_text() == "ref=base/main\n"
    assert repo.read("k8s --base-ref base/main").base.name == f"base/main ({commits[expected][:7]})"
    assert repo.git("rev-parse", "HEAD").strip() == commits[name]
    assert (BASIC in Path(".git/config").read_text()) == credentials


def test_a_commit_on_top_of_the_trial_merge_keeps_its_base(repo, check_out):
    commits = check_out("merge", "--depth=1")
    repo.git("commit", "--allow-empty", "--message=Rendered")

    base.main()

    assert repo.git("merge-base", "base/main", "HEAD").strip() == commits["tip"]


@pytest.mark.parametrize("name", ["base", "tip"])
def test_a_checkout_without_the_change_is_never_compared_with_itself(check_out, name):
    check_out(name, "--depth=1")

    with pytest.raises(HarnessError, match="does not hold the pull request's commit"):
        base.main()


def test_a_refused_fetch_says_what_to_do_unless_the_base_is_given(check_out, monkeypatch):
    check_out("merge", "--depth=1")
    monkeypatch.setenv("INPUT_TOKEN", "expired")

    with pytest.raises(HarnessError, match="fetch-depth: 0"):
        base.main()
    monkeypatch.setenv("INPUT_REHEARSE", "k8s --base old")
    assert base.main() == 0
    assert not runner_file("OUTPUT").exists()


def run_action(given, skip=()):
    """Plays the scripts of action.yml as a runner would. Gives the job's status, its log and the context."""
    context = {f"inputs.{name}": each.get("default", "") for name, each in ACTION["inputs"].items()}
    context |= {f"inputs.{name}": value for name, value in given.items()}
    context |= {"inputs.token": TOKEN, "steps.python.outputs.python-path": sys.executable}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("INPUT_")}
    status, log = 0, ""
    for step in (each for each in ACTION["runs"]["steps"] if "run" in each):
        condition = step["if"].strip("${} ")
        tests = re.findall(r"(\S+) ([!=]=) '(\w*)'", condition)
        if (status and "!cancelled()" not in condition) or not all(
            (context.get(name, "") == value) == (operator == "==") for name, operator, value in tests
        ):
            continue
        variables = {name: context.get(value.strip("${} "), "") for name, value in step["env"].items()}
        assert (TOKEN in variables.values()) == (step["id"] in ("base", "comment"))
        runner_file("OUTPUT").write_text("")
        done = subprocess.run(
            ["bash", "-c", "true" if step["id"] in skip else step["run"]],
            env=inherited | variables | {"GITHUB_ACTION_PATH": str(ROOT)},
            capture_output=True,
            text=True,
        )
        for name, value in (line.split("=", 1) for line in runner_file("OUTPUT").read_text().splitlines()):
            context[f"steps.{step['id']}.outputs.{name}"] = value
        context[f"steps.{step['id']}.outcome"] = "failure" if done.returncode else "success"
        status = status or (0 if step.get("continue-on-error") else done.returncode)
        log += done.stdout + done.stderr
    return status, log, context


def use_this_environment(tmp_path):
    (tmp_path / "runner").mkdir()
    (tmp_path / "runner/kube-harness").symlink_to(sys.prefix)


@pytest.mark.live
@pytest.mark.usefixtures("control_plane_can_run")
@pytest.mark.parametrize("install", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_manuals_workflow_makes_its_first_comment(github, check_out, tmp_path, install):
    text = next(each.text for each in blocks("yaml") if each.page.name == "pull-requests.md")
    given = yaml.safe_load(text)["jobs"]["rehearse"]["steps"][1]["with"]
    check_out("merge", "--depth=1")
    if not install:
        use_this_environment(tmp_path)

    status, log, context = run_action(given, skip=() if install else ["install"])

    assert status == 1, log
    assert "::error file=k8s/budget.yaml,line=7,title=drain-blocked default/Deployment/web::" in log
    (body,) = github.bodies()
    assert "`k8s/budget.yaml:7`" in body
    assert "base/main" in body
    reports = Path(context["steps.rehearsal.outputs.report"])
    assert (reports / "report.sarif").is_file()
    written = log + body + "".join(path.read_text() for path in reports.iterdir())
    assert TOKEN not in written
    assert BASIC not in written


def test_bad_input_fails_the_job_and_says_why(github, check_out, tmp_path):
    check_out("merge", "--depth=1")
    use_this_environment(tmp_path)
    Path("k8s/budget.yaml").write_text(f"{BUDGET}  unclosed: [")

    status, log, _ = run_action({"rehearse": "k8s"}, skip=["install"])

    assert status == 2, log
    (body,) = github.bodies()
    assert re.search(r"No verdict\s+`k8s/budget.yaml:9:` not valid YAML", body)
