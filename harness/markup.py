"""Build HTML and SVG so that text can only ever be text."""

from collections.abc import Iterable
from html import escape

_VOID = ("input", "link", "meta")  # which have no end tag


class Markup(str):
    """A string that is already markup. Any other string is escaped on its way into an element."""


def element(name: str, /, *children: str, **attributes: str | float | None) -> Markup:
    """`class_="a"` gives `class="a"`, and `text_anchor` gives `text-anchor`. None leaves an attribute out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_value(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>" + ("" if name in _VOID else f"{join(children)}</{name}>"))


def document(title: str, head: Iterable[Markup], *body: str) -> str:
    viewport = element("meta", name="viewport", content="width=device-width, initial-scale=1")
    front = element("head", element("meta", charset="utf-8"), viewport, element("title", title), *head)
    return f"<!doctype html>\n{element('html', front, element('body', *body), lang='en')}\n"


def join(children: Iterable[str]) -> Markup:
    return Markup("".join(child if isinstance(child, Markup) else _text(child) for child in children))


def tooltip(*lines: str) -> Markup:
    return element("title", "\n".join(filter(None, lines)))


def _value(value: str | float) -> str:
    return _text(value) if isinstance(value, str) else f"{round(value, 2):g}"


def _text(text: str) -> str:
    return escape(text.encode(errors="replace").decode())  # JSON can carry a lone surrogate; UTF-8 cannot
