import subprocess
import sys

import pytest

from harness.errors import HarnessError
from harness.tools import conda_prefix, kubernetes_prefix, kubernetes_release


@pytest.mark.parametrize("wish", ["1.33", "v1.33", "1.33.4", "v1.33.4"])
def test_a_version_stands_for_its_pinned_release(wish):
    assert kubernetes_release(wish) == "1.33.4"


@pytest.mark.parametrize("wish", ["1.3", "1.33.1", "1.99", "latest"])
def test_another_version_is_refused_with_the_choices(wish):
    with pytest.raises(HarnessError, match=r"choose one of .*1\.34 \(1\.34\.3\)"):
        kubernetes_release(wish)


def test_a_hit_loads_no_solver(monkeypatch):
    monkeypatch.setattr("harness.tools.conda._fetch", lambda *_: None)
    entry = kubernetes_prefix()
    hit = (
        "import sys; from harness.tools import kubernetes_prefix;"
        "print(kubernetes_prefix(), sorted({'rattler', 'asyncio', 'ssl'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", hit], text=True) == f"{entry} []\n"


def test_a_failed_fetch_names_the_package():
    with pytest.raises(HarnessError, match="cannot fetch etcd ==== from conda-forge"):
        conda_prefix(["etcd ===="])
