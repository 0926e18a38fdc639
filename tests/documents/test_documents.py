import io
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.documents import parse_documents, read_documents, read_stream, reader
from harness.errors import HarnessError

CLEAN = "# a comment\n---\n---\nkind: Café\nspec:\n  items:\n    - a\n    - b: 1\n---\n# nothing\n"
VALUE = {"kind": "Café", "spec": {"items": ["a", {"b": 1}]}}

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("abc é:#-{\n"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abc <"), inner, max_size=3),
    max_leaves=8,
)


def values(content):
    return [document.value for document in parse_documents(content, "f")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "f.yaml"
    path.write_bytes(CLEAN.replace("\n", newline).encode(encoding))
    (document,) = read_documents(path)
    assert document.value == VALUE
    assert document.where() == f"{path}:4"
    assert document.where("spec", "items", 1, "b") == f"{path}:8"
    assert document.where("spec", "absent", "too") == f"{path}:5"
    assert document.part("spec", "items").where(0) == f"{path}:7"


@pytest.mark.parametrize("mark, encoding", [(b"\xff\xfe", "utf-16-le"), (b"\xfe\xff", "utf-16-be")])
@pytest.mark.parametrize("text", ["owner: Zoë 東京\r\n", '{\r\n    "owner":  "Zoë 東京"\r\n}\r\n'])
def test_what_powershell_redirects_to_a_file_is_read(mark, encoding, text):
    (document,) = parse_documents(mark + text.encode(encoding), "f")
    assert document.value == {"owner": "Zoë 東京"}


def test_a_stray_byte_after_a_byte_order_mark_is_blamed_on_its_line():
    with pytest.raises(HarnessError, match="f:2: not UTF-8 text"):
        parse_documents(b"\xef\xbb\xbfa: 1\n\xe9: 2\n", "f")


def test_json_values_in_a_row_keep_their_lines():
    first, second = parse_documents('{"a": 1}\n{\n\t"b": [\n\t\t2\n\t]\n}\n', "f")
    assert (first.value, second.value) == ({"a": 1}, {"b": [2]})
    assert second.where("b", 0) == "f:4"


def test_scalars_mean_what_they_mean_to_kubernetes():
    text = "[0644, 1e3, 1:30, 2024-01-01, yes, '1', 1_000, 500m, ~, !!str 2, .inf, {8080: a, on: b}]"
    expected = [420, 1000.0, "1:30", "2024-01-01", True, "1", 1000, "500m", None, "2", ".inf"]
    assert values(text) == [[*expected, {"8080": "a", "on": "b"}]]


def test_aliases_are_copies_and_merges_yield_to_written_keys():
    (value,) = values("a: &x {p: [1], q: 2}\nb: {q: 3, <<: *x}\nc: *x\n")
    value["a"]["p"].append(0)
    assert value["b"] == {"p": [1], "q": 3}
    assert value["c"] == {"p": [1], "q": 2}


def test_a_key_may_be_repeated_with_the_same_value():
    assert values("a: 1\na: 1\n") == [{"a": 1}]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", "f:3: the key 'a' appears twice"),
        ('{"a": 1,\n"a": 2}', "f:2: the key 'a' appears twice"),
        ("a: 1\nb: {{ .Values.b }}\n", "f:2: this is an unrendered template"),
        ("{{- if .Values.on }}\na: 1\n", "f:1: this is an unrendered template"),
        ("a:\n\tb: 1\n", "f:2: not valid YAML.*not tabs"),
        ("a:\u00a01\nb: 2\n", "f:2: .*non-breaking space"),
        ("a: &a [*a]", "f:1: the alias"),
        ("a: !vault x", "f:1: the tag !vault"),
        (b"a: 1\nb: caf\xe9\n", "f:2: not UTF-8"),
        ("a: 1\nb: \x00\n", "f:2: holds a character"),
        pytest.param(BOMB, "aliases expand to more than", id="bomb"),
        pytest.param("[" * 200_000, "f:1: .*nest", id="deep"),
        pytest.param("[" * 200 + "]" * 200, "nested more than 100", id="deep-json"),
    ],
)
def test_bad_input_is_refused_with_its_line(content, message):
    with pytest.raises(HarnessError, match=message):
        values(content)


def test_input_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(reader, "MAX_BYTES", 2**20)
    with pytest.raises(HarnessError, match="larger than the limit of 1 MiB"):
        read_stream(io.BytesIO(b"#" * 2**22), "f")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(HarnessError, match=r"cannot read .*absent"):
        read_documents(tmp_path / "absent")


@settings(max_examples=50)
@given(json_values)
def test_what_is_written_is_read_back(value):
    assert values(yaml.safe_dump({"v": value})) == values(json.dumps({"v": value})) == [{"v": value}]


@given(st.binary(max_size=30) | st.text("a1:-[]{}&*<!?|,'\" \n", max_size=20))
def test_any_input_is_read_or_refused_clearly(content):
    try:
        json.dumps(values(content), allow_nan=False)
    except HarnessError as error:
        assert str(error).startswith("f:")
