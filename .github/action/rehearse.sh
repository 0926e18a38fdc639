#!/bin/bash
# One step of the rehearsal in action.yml. With -I, Python imports nothing from the pull request's files.
set -euo pipefail

environment=$RUNNER_TEMP/kube-harness
if [[ $1 == install ]]; then
    "$PYTHON" -I -m venv "$environment"
    exec "$environment/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
fi
exec "$environment/bin/python" -I -m harness.cli.action "$1"
