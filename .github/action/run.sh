#!/bin/bash
# The body of action.yml. Inputs arrive as variables, so that none is ever read as shell code.
set -euo pipefail

environment=$RUNNER_TEMP/kube-harness
"$PYTHON" -m venv "$environment"
"$environment/bin/pip" install --quiet --disable-pip-version-check "${GITHUB_ACTION_PATH}[armada,chaos]"

command=("$environment/bin/kube-harness" run)
if [[ -n $INPUT_TESTS ]]; then
    command=("$environment/bin/pytest" "$INPUT_TESTS" --alluredir=reports/allure-results --clean-alluredir)
fi
command+=("--kube-harness-cluster-provider=$INPUT_PROVIDER")
[[ -z $INPUT_VERSION ]] || command+=("--kube-harness-cluster-version=$INPUT_VERSION")
[[ -z $INPUT_PROFILE ]] || command+=("--kube-harness-cluster-profile=$INPUT_PROFILE")

"$PYTHON" -c 'import shlex, sys; print(*shlex.split(sys.argv[1]), sep="\n", end="")' "$INPUT_ARGUMENTS" \
    > "$environment/arguments"
mapfile -t arguments < "$environment/arguments"

as_root=()
if [[ $INPUT_PROVIDER == native ]] && ((EUID != 0)); then
    as_root=(sudo --preserve-env --set-home)
fi

status=0
"${as_root[@]}" "${command[@]}" "${arguments[@]}" || status=$?
if [[ -d reports ]]; then
    ((${#as_root[@]} == 0)) || sudo chown --recursive "$(id -u):$(id -g)" reports
    # `run` writes the page by itself.
    [[ -z $INPUT_TESTS ]] || "$environment/bin/kube-harness" report || echo "::warning::there is no Allure page"
fi
exit "$status"
