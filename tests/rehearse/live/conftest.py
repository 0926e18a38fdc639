from importlib.util import find_spec

import pytest

from harness.providers import native
from harness.rehearse.plan import parse_plan
from harness.rehearse.run import rehearse
from tests.nginx import nginx_archive
from tests.rehearse.manifests import write


@pytest.fixture
def image():
    if obstacle := native.obstacle():
        pytest.skip(f"the native provider cannot run here: {obstacle}")
    if find_spec("locust") is None:
        pytest.skip("needs the chaos extra")
    return nginx_archive()


@pytest.fixture
def play(image, tmp_path, monkeypatch):
    """Rehearse these objects live, in a folder of the test's own."""
    monkeypatch.chdir(tmp_path)

    def play(objects, words):
        write(tmp_path / "app.yaml", objects)
        return rehearse(parse_plan(["app.yaml", "--live", f"--image={image}", *words.split()]))

    return play
