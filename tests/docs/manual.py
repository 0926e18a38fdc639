"""The README and the pages under docs/, taken apart into prose, code blocks and command lines."""

import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GENERATED = [
    page for page in PAGES if page.read_text().startswith("<!-- Generated") or page.name == "behaviours.md"
]

_BLOCK = re.compile(
    r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```$|(?<=\n\n)(?P<indented>(?: {4}.*\n)+)", re.MULTILINE
)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)")


class Excerpt(NamedTuple):
    page: Path
    line: int
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def each(name, excerpts):
    """Parametrize by excerpts. Finding none would mean that the manual is no longer being read."""
    excerpts = list(excerpts)
    assert excerpts, f"the manual has no {name} of this sort"
    return pytest.mark.parametrize(name, excerpts, ids=str)


def prose(page):
    """The page with its code blocks blanked, so that lines keep their numbers."""
    return _BLOCK.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def _excerpt(page, match, text):
    return Excerpt(page, match.string.count("\n", 0, match.start()) + 1, text)


def in_prose(pattern):
    """The first group of each match outside the code blocks."""
    return [_excerpt(page, match, match[1]) for page in PAGES for match in re.finditer(pattern, prose(page))]


def spans():
    return [span for span in in_prose(r"`([^`]+)`") if span.page not in GENERATED]


def blocks(*languages):
    """Code blocks in these languages. An indented one counts as `sh`."""
    return [
        _excerpt(page, match, match["fenced"] or textwrap.dedent(match["indented"]))
        for page in PAGES
        for match in _BLOCK.finditer(page.read_text())
        if (match["language"] or "sh") in languages
    ]


def block(page, language):
    return next(one.text for one in blocks(language) if one.page.name == page)


def shell_lines():
    for one in blocks("sh"):
        yield from (one._replace(text=line) for line in one.text.replace("\\\n", "").splitlines())
    for one in blocks("console"):
        yield from (one._replace(text=line[2:]) for line in one.text.splitlines() if line.startswith("$ "))
    yield from spans()


def commands(*programs):
    """Each use of these programs, also in a pipe or a substitution. The text is what follows the name."""
    start = re.compile(rf"^\s*(?:\w+=\S+ |\.ci/with-docker |\.venv/bin/)*(?:{'|'.join(programs)}) (.*)", re.S)
    for line in shell_lines():
        for part in (_SUBSTITUTION.sub("SUBSTITUTED", line.text), *_SUBSTITUTION.findall(line.text)):
            for stage in part.split(" | "):
                if match := start.match(stage):
                    yield line._replace(text=match[1])


def words(text):
    return shlex.split(text, comments=True)
