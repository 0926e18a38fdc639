import json
import re
import subprocess
import sys

import pytest

from harness.cli.main import main


def test_no_results_is_bad_input(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "holds no results" in capsys.readouterr().err


@pytest.mark.live
def test_the_page_is_one_file_that_names_and_allows_no_outside_address(tmp_path):
    (tmp_path / "allure-results").mkdir()
    result = {
        "uuid": "1",
        "name": "<img src=x>",
        "fullName": "one",
        "status": "passed",
        "start": 1,
        "stop": 2,
    }
    (tmp_path / "allure-results/1-result.json").write_text(json.dumps(result))

    assert main(["report", str(tmp_path)]) == 0

    (page,) = (tmp_path / "allure").iterdir()
    html = page.read_text()
    assert not re.search(r"""(src|href)=["']?(https?:)?//""", html)
    assert "<img src=x>" not in html
    assert html.index("Content-Security-Policy") < html.index("<script")


@pytest.mark.live
def test_a_parallel_run_writes_its_page(tmp_path):
    command = [sys.executable, "-m", "harness", "run", "--cluster-provider=sim", "--behaviour=PRI-4", "-n1"]

    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert (run.returncode, run.stdout.splitlines()[-1]) == (0, "report: reports/allure/index.html"), (
        run.stdout
    )
    assert (tmp_path / "reports/allure/index.html").is_file()
    overview = (tmp_path / "reports/allure-results/environment.properties").read_text()
    assert re.fullmatch(r"cluster=Kubernetes \S+ on sim, with simulated nodes\n", overview)
