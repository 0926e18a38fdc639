name: kube-harness
description: Check priority, preemption, eviction and quotas on a real Kubernetes cluster

inputs:
  provider:
    description: kind, native, sim or existing
    default: kind
  version:
    description: The version of Kubernetes, such as "1.33"
  profile:
    description: A bundled profile's name, a profile file or a kind configuration
  tests:
    description: A file or directory of your own tests, run in place of the conformance suite
  arguments:
    description: Further arguments for pytest, quoted as in a shell, such as -m chaos
  artifact:
    description: The name of the artifact that holds the report and the histories. Each job needs its own
    default: kube-harness-report

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.12"
        update-environment: false
    - name: Run kube-harness
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/run.sh"'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_TESTS: ${{ inputs.tests }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
    - if: ${{ !cancelled() }}
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ inputs.artifact }}
        path: |
          reports/allure/index.html
          reports/history
        retention-days: 14
