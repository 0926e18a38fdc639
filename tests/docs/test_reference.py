"""The pages that are made from the code, and the length of the rest."""

import subprocess
import sys

from tests.docs.manual import GENERATED, PAGES, ROOT

MOST_WORDS = 15_000


def test_the_generated_pages_are_current():
    result = subprocess.run(
        [sys.executable, ROOT / "scripts/reference.py", "--check"], capture_output=True, text=True
    )

    assert result.returncode == 0, result.stderr


def test_the_manual_is_short_enough_to_read():
    """As `wc -w` counts, so code and the bars of tables are words too."""
    words = {
        str(page.relative_to(ROOT)): len(page.read_text().split()) for page in PAGES if page not in GENERATED
    }

    assert sum(words.values()) < MOST_WORDS, words


def test_the_generated_pages_hold_no_prose():
    lines = [line for page in GENERATED for line in page.read_text().splitlines()]

    assert sum(len(line.split()) for line in lines if not line.startswith(("|", "#"))) < 300


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text()

    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)}" not in readme] == []
