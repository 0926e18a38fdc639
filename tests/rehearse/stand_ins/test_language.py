"""Stand-ins that users write."""

import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.documents import parse_documents
from harness.errors import HarnessError
from harness.patches import Field
from harness.rehearse.stand_ins.expressions import FUNCTIONS, Evaluator
from harness.rehearse.stand_ins.templates import Failure, compile_template
from harness.rehearse.stand_ins.values import Value
from tests.rehearse.manifests import write
from tests.rehearse.stand_ins.resources import by_name, made, played, resource

MANUAL = (Path(__file__).parents[3] / "docs/how-to/stand-ins.md").read_text()
EXAMPLE = re.search(r"```yaml\n(resource:.*?)```", MANUAL, re.DOTALL)[1]
SPEC = {"n": 3, "zero": 0, "items": [{"name": "a", "x": 1}, {"name": "b"}], "a.b/c": "v1"}
CACHE = resource("Cache", "hot", size=3, resources={"requests": {"cpu": "1"}})


def render(template):
    (document,) = parse_documents(yaml.safe_dump({"it": template}), "test.yaml")
    return compile_template(document.part("it"), ["spec"])(Evaluator(), {"spec": Value(SPEC)}).data


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("${spec.n}", 3),
        ("n-${spec.n}-${true}", "n-3-true"),
        ("${spec.absent.deeper[2]}", None),
        ("${spec.__class__}", None),
        ("${default(spec.zero, 1)}", 0),
        ("${spec.zero or 1}", 1),
        ("${ceil(spec.n / 2) + spec.n // 2 * 10}", 12),
        ("${[each.name for each in spec.items if each.x == null]}", ["b"]),
        ("${removeprefix(spec['a.b/c'], 'v')}", "1"),
        ({"a": "${spec.absent}", "b": {"$if": "spec.zero", "c": 1}}, {}),
        ([{"$for": "i in range(3)", "$if": "i != 1", "n": "${i}"}, "${[7]}"], [{"n": 0}, {"n": 2}, 7]),
        (
            {"$merge": [{"l": "${spec.items}"}], "l": [{"name": "b", "y": 2}, {"name": "c"}]},
            {"l": [{"name": "a", "x": 1}, {"name": "b", "y": 2}, {"name": "c"}]},
        ),
    ],
)
def test_a_template_gives(template, expected):
    assert render(template) == expected


@pytest.mark.parametrize(
    ("template", "problem"),
    [
        ("${open('file')}", "the only functions are"),
        ("${spec.items.pop()}", "the only functions are"),
        ("${max(spec, key=len)}", "the only functions are"),
        ("${lambda: 1}", "cannot use Lambda"),
        ("${9 ** 9 ** 9}", "cannot use Pow"),
        ("${sepc.n}", "sepc is not defined"),
        ("${spec.n", "not closed"),
        ("${spec.}", "not an expression"),
        ("${" + "1+" * 600 + "1}", "1,000 characters"),
        ("${" + "not " * 100 + "1}", "nested 60 deep"),
        ({"$fro": "x"}, r"\$fro means nothing"),
        ({"$for": "spec.items"}, "NAME in EXPRESSION"),
    ],
)
def test_what_the_language_lacks_is_refused_before_it_is_used(template, problem):
    with pytest.raises(HarnessError, match=rf"test.yaml:\d+: .*{problem}"):
        render(template)


ATOMS = st.sampled_from(["spec", "spec.n", "spec.items", "spec.absent", "0", "1e308", "'x'", "null", "[]"])
SHAPES = [f"({{}}) {sign} ({{}})" for sign in ("+", "*", "/", "//", "<", "in", "or", "==")]
SHAPES += ["({})[{}]", "[{}, {}]", "[{} for x in ({})]"]
SHAPES += [f"{name}({arguments})" for name in FUNCTIONS for arguments in ("", "{}", "{}, {}")]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.recursive(ATOMS, lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner)))
def test_any_expression_gives_json_or_a_located_failure(expression):
    try:
        yaml.safe_dump(render(f"${{{expression}}}"))
    except Failure as failure:
        assert str(failure).startswith("test.yaml:1: ")


def doubling(step, first="xxxxxxxx"):
    lines = [f"  v{n + 1}: {step.replace('V', f'v{n}')}" for n in range(80)]
    return "\n".join(["resource: example.com/Cache", "makes: []", "let:", f"  v0: {first}", *lines])


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "no stand-in"),
        ("[1]", "must be a map"),
        ("resource: Cache\nmakes: []", "GROUP/Kind"),
        ("resource: apps/Deployment\nmakes: []", "GROUP/Kind"),
        ("resource: example.com/Cache\nmake: []", "own.yaml:2: make is not a setting; did you mean makes"),
        ("injector: mesh", "has no `patch`"),
        ("#" * 300_000, "256 KiB"),
        (EXAMPLE.replace("kind: StatefulSet", "kind: Node"), "a stand-in can make Deployment"),
        (
            EXAMPLE.replace("default(spec.size, 1)", "spec.resources + 1"),
            r"in.yaml:1: .*own.yaml:\d+: arithm",
        ),
        (EXAMPLE + "advice: [{cause: x}]", "advice has a kind"),
        (doubling("${V}${V}"), "too much work"),
        (doubling("${[V, V]}"), "too much work"),
        (doubling("{a: '${V}', b: '${V}'}") + "\nwhen: ${v80}", "nested|too much work"),
        (doubling("{a: '${V}', b: '${V}'}", "null") + "\nwhen: ${merge(v40, v40)}", "too much work"),
        (doubling("${V * V}", "9"), "too large"),
        (doubling("${[[[1 for a in V] for b in V] for c in V]}", "${range(1000)}"), "too much work"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, text, problem):
    (tmp_path / "own.yaml").write_text(text)
    with pytest.raises(HarnessError, match=problem):
        made(tmp_path, [CACHE], "--stand-ins", tmp_path / "own.yaml")


def test_the_manuals_example_works_from_the_settings_as_windows_saves_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.yaml").write_bytes(f"---\n{EXAMPLE}---\n".replace("\n", "\r\n").encode("utf-8-sig"))
    Path(".kube-harness.yaml").write_text("paths: [.]\nstandIns: [own.yaml]")
    write(Path("in.yaml"), [CACHE])
    inputs, report = played()
    workload, budget = by_name(inputs.head).values()
    assert (workload.spec["replicas"], budget.spec["maxUnavailable"]) == (3, 1)
    assert workload.maker.field(("spec", "replicas")) == Field("default/Cache/hot", ("spec", "size"))
    assert not (report.skipped or inputs.head.custom)


def test_the_settings_cannot_name_a_file_outside(tmp_path, monkeypatch):
    (tmp_path / "own.yaml").write_text(EXAMPLE)
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")
    Path(".kube-harness.yaml").write_text("paths: [.]\nstandIns: [../own.yaml]")
    with pytest.raises(HarnessError, match="leads outside"):
        played()


def test_a_stand_in_cannot_read_a_secret(tmp_path):
    (tmp_path / "own.yaml").write_text(
        "resource: example.com/Cache\nmakes: []\nassumes: ${len(find('Secret'))} seen"
    )
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}}
    _, report = played(write(tmp_path / "in.yaml", [CACHE, secret]), "--stand-ins", tmp_path / "own.yaml")
    assert "0 seen" in report.assumptions
