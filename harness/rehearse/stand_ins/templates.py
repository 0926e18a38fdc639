"""YAML with `${expressions}` in it, and the keys $if, $for and $merge."""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import reduce

from harness.documents import Document
from harness.rehearse.stand_ins.expressions import Evaluator, Scope, parse, text_of
from harness.rehearse.stand_ins.values import NULL, Value, list_of, map_of, merge

Template = Callable[[Evaluator, Scope], Value]

_EXPRESSION = re.compile(r"\$\{([^{}]*)\}")
_LOOP = re.compile(r"(\w+) in (.+)", re.DOTALL)


class Failure(Exception):
    """A template that could not be filled in. It says where, and why."""


def compile_template(document: Document, names: Collection[str]) -> Template:
    """All that is wrong with it is found now, before any resource needs it."""
    value = document.value
    if isinstance(value, str):
        template = _text(document, names)
    elif isinstance(value, list):
        template = _list([compile_template(document.part(index), names) for index in range(len(value))])
    elif isinstance(value, dict):
        template = _map(document, names)
    else:
        return lambda evaluator, scope: Value(value)

    def located(evaluator: Evaluator, scope: Scope) -> Value:
        with blaming(document):
            evaluator.spend(1)
            return template(evaluator, scope)

    return located


@contextmanager
def blaming(document: Document) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise Failure(f"{document.where()}: {str(error)[:200]}") from None


def _parsed(document: Document, text: str, names: Collection[str]) -> ast.expr:
    try:
        return parse(text, names)
    except ValueError as error:
        raise document.error(str(error)) from None


def _text(document: Document, names: Collection[str]) -> Template:
    pieces = _EXPRESSION.split(document.value)
    literals = pieces[::2]
    if any("${" in each for each in literals):
        raise document.error("a ${ is not closed, or has a brace inside")
    trees = [_parsed(document, each, names) for each in pieces[1::2]]
    if literals == ["", ""]:
        return lambda evaluator, scope: evaluator.evaluate(trees[0], scope)

    def interpolated(evaluator: Evaluator, scope: Scope) -> Value:
        texts = [text_of(evaluator.paid(evaluator.evaluate(tree, scope))) for tree in trees]
        whole = "".join(literal + text for literal, text in zip(literals, [*texts, ""], strict=True))
        return evaluator.paid(Value(whole))

    return interpolated


def _list(items: list[Template]) -> Template:
    """An item that is itself a list is spliced in, since Kubernetes has no lists of lists."""

    def render(evaluator: Evaluator, scope: Scope) -> Value:
        values = [evaluator.paid(item(evaluator, scope)) for item in items]
        return list_of(one for each in values for one in (each if isinstance(each.data, list) else [each]))

    return render


def _map(document: Document, names: Collection[str]) -> Template:
    loop = None
    if "$for" in document.value:
        if not (match := _LOOP.fullmatch(str(document.value["$for"]))):
            raise document.error("write `$for: NAME in EXPRESSION`", "$for")
        loop, names = (match[1], _parsed(document.part("$for"), match[2], names)), [*names, match[1]]
    condition = (
        _parsed(document.part("$if"), str(document.value.get("$if")), names)
        if "$if" in document.value
        else None
    )
    for key in document.value.keys() - {"$for", "$if"}:
        if key.startswith("$") and key != "$merge":
            raise document.error(f"{key} means nothing; there are $if, $for and $merge", key)
    fields = {
        key: compile_template(document.part(key), names)
        for key in document.value
        if key not in ("$for", "$if")
    }
    layers = fields.pop("$merge", None)
    if layers and not isinstance(document.value["$merge"], list):
        raise document.error("$merge takes a list of maps", "$merge")

    def once(evaluator: Evaluator, scope: Scope) -> Value:
        if condition and not evaluator.evaluate(condition, scope).data:
            return NULL
        own = map_of({key: field(evaluator, scope) for key, field in fields.items()})
        if not layers:
            return own
        return reduce(
            lambda below, above: merge(*map(evaluator.paid, (below, above))), [*layers(evaluator, scope), own]
        )

    def render(evaluator: Evaluator, scope: Scope) -> Value:
        if not loop:
            return once(evaluator, scope)
        scopes = ({**scope, loop[0]: item} for item in evaluator.evaluate(loop[1], scope))
        return list_of(evaluator.paid(once(evaluator, each)) for each in scopes)

    return render
