import html
import re

import pytest

from suites.podscaler.caches import cache_files, steady, step_key, usage_file
from tests.podscaler.support import KEY, Program, get, write_files

MARKUP = '<i a="b">&'


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    home = tmp_path_factory.mktemp("ui")
    cpu = [{"key": KEY, "histograms": ["AAIy/wBaDwAACg=="]}]  # 90 samples of 0.5 and 10 of 1.5
    cpu.append({"key": step_key(MARKUP, MARKUP, "idle"), "histograms": [steady(0)]})
    write_files(home, cache_files({"cpu": usage_file(cpu)}))
    with Program(home, mode="consumer.ui") as program:
        yield lambda path: get(program.port, path)


def links(page):
    return ["/" + html.unescape(address) for address in re.findall(r'href="(workload[^"]+)"', page)]


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def test_a_workload_is_found_and_shows_its_usage_and_recommendation(visit):
    assert len(links(visit("/")[1])) == 2
    (link,) = links(visit("/?q=ACME+unit")[1])

    _, page = visit(link)

    assert "Recommended request 609m Recommended limit 1.92" in words(page)
    assert "p80 509m peak 1.6 samples 100" in words(page)
    assert page.count("<rect") == 2
    assert "Memory Nothing has been recorded" in words(page)


def test_markup_in_a_key_or_a_search_stays_text(visit):
    _, listing = visit("/?q=%3Ci+a%3D%22b%22%3E")
    _, page = visit(links(listing)[0])
    assert "<i " not in listing + page
    assert f"{MARKUP} / idle" in words(page)
    assert "No recommendation: usage is under 10m" in words(page)


def test_what_is_not_there_is_said_so(visit):
    assert "No workload matches" in visit("/?q=nothing")[1]
    assert visit("/workload?org=nobody")[0] == 404
