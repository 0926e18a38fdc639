from contextlib import ExitStack
from importlib.util import find_spec

import pytest

if find_spec("armada_client") is None:
    collect_ignore = ["test_api.py", "test_commands.py", "test_ledger.py", "test_wire.py"]


@pytest.fixture
def serve():
    """Start the API alone, with no cluster behind it: jobs stay queued until a test moves them."""
    from tests.armada.paper import PaperArmada

    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(PaperArmada(**settings))


@pytest.fixture
def paper(serve):
    return serve()
