from tests.rehearse.inputs.conftest import repo  # noqa: F401
