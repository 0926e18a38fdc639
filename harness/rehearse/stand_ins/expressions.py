"""A stand-in's expressions. They are written like Python's, but are interpreted here, over JSON alone."""

import ast
import hashlib
import json
import math
import operator
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import reduce
from typing import Any

from harness.rehearse.stand_ins.values import NULL, Value, list_of, map_of, merge

MAX_LENGTH = 1_000
MAX_DEPTH = 60  # of an expression, and of a value
MAX_NUMBER = 2**63
MAX_WORK = 500_000  # values looked at, for one object
MAX_TOTAL_WORK = 20_000_000  # for one input

Scope = Mapping[str, Value]
Find = Callable[[str, str | None], Iterable[Value]]

_CONSTANTS = {"true": Value(True), "false": Value(False), "null": NULL}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in (whole or ()),
    ast.NotIn: lambda item, whole: item not in (whole or ()),
}
_SYNTAX = (
    *(ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.List, ast.ListComp, ast.comprehension),
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.BinOp, ast.Compare, ast.IfExp, ast.Call),
    *(ast.Load, ast.Store, *_ARITHMETIC, *_COMPARISONS),
)


def _default(value: Value, *others: Value) -> Value:
    chosen = next((each for each in (value, *others) if each.data is not None), value)
    return Value(chosen.data, chosen.written or value.written, chosen.parts)


def _extreme(choose: Callable[..., Value]) -> Callable[..., Value]:
    def extreme(first: Value, *others: Value) -> Value:
        chosen = choose([first, *others] if others else first, key=lambda each: each.data)
        return Value(chosen.data, first.written if others else None)

    return extreme


def _omit(value: Value, *keys: Value) -> Value:
    unwanted = [key.data for key in keys]
    return map_of({key: part for key, part in value.entries().items() if key not in unwanted})


def _range(count: Value) -> Value:
    if not isinstance(count.data, int) or count.data > 1_000:
        raise ValueError("range takes a whole number of at most 1,000")
    return list_of(map(Value, range(count.data)))


def _digest(*values: Value) -> Value:
    text = json.dumps([each.data for each in values], sort_keys=True)
    return Value(hashlib.sha256(text.encode()).hexdigest()[:10])


def _plain(function: Callable[[Any], Any]) -> Callable[[Value], Value]:
    return lambda value: Value(function(value.data))


def _text(value: Value) -> Value:
    return Value(text_of(value))


def _removeprefix(text: Value, prefix: Value) -> Value:
    return NULL if text.data is None else Value(text_of(text).removeprefix(text_of(prefix)))


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "default": _default,
    "merge": lambda *values: reduce(merge, values),
    "omit": _omit,
    "min": _extreme(min),
    "max": _extreme(max),
    "sum": _plain(sum),
    "len": _plain(lambda data: len(data or ())),
    "ceil": _plain(math.ceil),
    "int": _plain(int),
    "text": _text,
    "removeprefix": _removeprefix,
    "range": _range,
    "digest": _digest,
}
FUNCTIONS = (*_FUNCTIONS, "find")


def text_of(value: Value) -> str:
    if isinstance(value.data, dict | list | None):
        raise ValueError("expected text or a number")
    return value.data if isinstance(value.data, str) else json.dumps(value.data)


def parse(text: str, names: Collection[str]) -> ast.expr:
    """Raises ValueError for all that the language lacks, and for a name that is not among `names`."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"an expression can have {MAX_LENGTH:,} characters")
    try:
        tree = ast.parse(f"({text}\n)", mode="eval").body
    except (SyntaxError, MemoryError, RecursionError) as error:
        raise ValueError(f"this is not an expression: {getattr(error, 'msg', 'it is too deep')}") from None
    _check(tree, {*names, *_CONSTANTS}, 0)
    return tree


def _check(node: ast.AST, names: set[str], depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"an expression can be nested {MAX_DEPTH} deep")
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in FUNCTIONS:
            children = list(arguments)
        case ast.Call():
            raise ValueError(f"the only functions are {', '.join(sorted(FUNCTIONS))}")
        case ast.ListComp(generators=[ast.comprehension(target=ast.Name(id=name), iter=source, is_async=0)]):
            _check(source, names, depth + 1)
            children, names = [node.elt, *node.generators[0].ifs], names | {name}
        case ast.ListComp():
            raise ValueError("write [VALUE for NAME in LIST if CONDITION], with one `for`")
        case ast.Compare(ops=[_, _, *_]):
            raise ValueError("join comparisons with `and`")
        case ast.Name(id=name) if name not in names:
            raise ValueError(f"{name} is not defined; there are {', '.join(sorted(names))}")
        case ast.Constant(value=value) if not isinstance(value, str | int | float | None):
            raise ValueError("a constant must be text or a number")
        case _ if not isinstance(node, _SYNTAX):
            raise ValueError(f"an expression cannot use {type(node).__name__}")
    for child in children:
        _check(child, names, depth + 1)


class Evaluator:
    """Every value that is made, compared or given to a function is paid for by its size."""

    def __init__(self) -> None:
        self._total = self._work = 0
        self._find: Find = lambda kind, name: ()

    def begin(self, find: Find) -> None:
        self._work, self._find = 0, find

    def spend(self, work: int) -> None:
        self._work += work
        self._total += work
        if self._work > MAX_WORK or self._total > MAX_TOTAL_WORK:
            raise ValueError(
                f"too much work: the limit is {MAX_WORK:,} values an object, and {MAX_TOTAL_WORK:,} in all"
            )

    def paid(self, value: Value) -> Value:
        due = [(value, 0)]
        while due:
            part, depth = due.pop()
            if depth > MAX_DEPTH:
                raise ValueError(f"a value can be nested {MAX_DEPTH} deep")
            data = part.data
            self.spend(1 + (len(data) // 16 if isinstance(data, str) else 0))
            if isinstance(data, int | float) and not abs(data) <= MAX_NUMBER:
                raise ValueError("a number is too large")
            if isinstance(data, dict):
                self.spend(sum(map(len, data)) // 16)
            if part.parts:  # its null parts too, since a merge goes through them
                due += [(inner, depth + 1) for inner in part.parts.values()]
            elif isinstance(data, dict | list):
                due += [
                    (Value(inner), depth + 1) for inner in (data.values() if isinstance(data, dict) else data)
                ]
        return value

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        self.spend(1)

        def of(inner: ast.expr) -> Value:
            return self.evaluate(inner, scope)

        match node:
            case ast.Name(id=name):
                return scope[name] if name in scope else _CONSTANTS[name]
            case ast.Attribute(value=whole, attr=key):
                return of(whole)[key]
            case ast.Subscript(value=whole, slice=index):
                position = of(index).data
                if not (isinstance(position, str) or (isinstance(position, int) and position >= 0)):
                    raise ValueError("an index must be text, or a whole number from 0")
                return of(whole)[position]
            case ast.List(elts=items):
                return self.paid(list_of(map(of, items)))
            case ast.ListComp(elt=item, generators=[ast.comprehension(ast.Name(id=name), source, tests)]):
                scopes = ({**scope, name: each} for each in of(source))
                chosen = (one for one in scopes if all(self.evaluate(test, one).data for test in tests))
                return self.paid(list_of(self.evaluate(item, one) for one in chosen))
            case ast.BoolOp(op=connective, values=operands):
                for operand in operands:
                    if bool((value := of(operand)).data) == isinstance(connective, ast.Or):
                        break
                return value
            case ast.UnaryOp(operand=operand):
                return Value(not of(operand).data)
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                return of(then if of(test).data else otherwise)
            case ast.BinOp(left=left, op=sign, right=right):
                numbers = of(left).data, of(right).data
                if not all(isinstance(each, int | float) for each in numbers):
                    raise ValueError("arithmetic takes numbers")
                return self.paid(Value(_ARITHMETIC[type(sign)](*numbers)))
            case ast.Compare(left=left, ops=[relation], comparators=[right]):
                return Value(
                    _COMPARISONS[type(relation)](self.paid(of(left)).data, self.paid(of(right)).data)
                )
            case ast.Call(func=ast.Name(id="find"), args=arguments):
                return self._found(*(text_of(of(each)) for each in arguments))
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return self.paid(_FUNCTIONS[name](*(self.paid(of(each)) for each in arguments)))
        assert isinstance(node, ast.Constant)  # `parse` lets nothing else through
        return self.paid(Value(node.value))

    def _found(self, kind: str, name: str | None = None) -> Value:
        found = list(self._find(kind, name))
        self.spend(len(found))
        return list_of(found) if name is None else next(iter(found), NULL)
