"""Saying no over gRPC."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import isgeneratorfunction
from typing import Any

import grpc

Method = Callable[[Any, Any, grpc.ServicerContext], Any]


class RequestRefused(Exception):
    def __init__(self, text: str, code: grpc.StatusCode = grpc.StatusCode.INVALID_ARGUMENT) -> None:
        super().__init__(text)
        self.code = code


def rpc(method: Method) -> Method:
    """Turn a method's `RequestRefused` into the status of its call."""

    def answer(self: Any, request: Any, context: grpc.ServicerContext) -> Any:
        with _refusing(context):
            return method(self, request, context)

    def stream(self: Any, request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        with _refusing(context):
            yield from method(self, request, context)

    return wraps(method)(stream if isgeneratorfunction(method) else answer)


@contextmanager
def _refusing(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except RequestRefused as refusal:
        context.abort(refusal.code, str(refusal)[:2000])  # clients drop a status of more than a few kB
