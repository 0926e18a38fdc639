"""What the manual points at is there."""

import re

from tests.docs.manual import PAGES, ROOT, each, in_prose, prose, shell_lines

LINKS = in_prose(r"\]\((?!https?:)([^)]+)\)")
_PATH = re.compile(
    r"(?<![\w./-])(?:\.ci|benchmarks|clusters|docs|examples|harness|scripts|suites|tests)/[\w./-]*"
)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each("page", [page.relative_to(ROOT) for page in PAGES])
def test_relative_links_and_their_anchors_resolve(page):
    def resolves(link):
        name, _, anchor = link.text.partition("#")
        target = link.page.parent / name if name else link.page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = [link for link in LINKS if link.page == ROOT / page]

    assert [f"{link} {link.text}" for link in links if not resolves(link)] == []


def test_the_files_that_are_named_exist():
    named = [(line, path) for line in shell_lines() for path in _PATH.findall(line.text)]
    modules = [
        (line, name) for line in shell_lines() for name in re.findall(r"python -m (\w+\.\S+)", line.text)
    ]
    paths = [(line, name.replace(".", "/")) for line, name in modules]
    named += [(line, f"{path}{'/__main__' * (ROOT / path).is_dir()}.py") for line, path in paths]

    assert named
    assert [f"{line} {path}" for line, path in named if not (ROOT / path).exists()] == []
