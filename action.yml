name: kube-harness
description: Rehearse a pull request's manifests, or check priority, preemption, eviction and quotas on a real cluster

inputs:
  rehearse:
    description: The arguments of `kube-harness rehearse`, quoted as in a shell. With these, no test is run
  comment:
    description: With "false", a rehearsal makes no comment on the pull request
    default: "true"
  token:
    description: For a rehearsal, to fetch the base and to comment
    default: ${{ github.token }}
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

outputs:
  report:
    description: The folder of a rehearsal's reports, such as report.sarif
    value: ${{ steps.rehearsal.outputs.report }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.12"
        update-environment: false
    - name: Run kube-harness
      if: ${{ inputs.rehearse == '' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/run.sh"'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_TESTS: ${{ inputs.tests }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
    - if: ${{ !cancelled() && inputs.rehearse == '' }}
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ inputs.artifact }}
        path: |
          reports/allure/index.html
          reports/conformance.yaml
          reports/history
        retention-days: 14

    # The step that reads the manifests is never given the token.
    - name: Install kube-harness
      id: install
      if: ${{ inputs.rehearse != '' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/rehearse.sh" install'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
    - name: Fetch the base
      id: base
      if: ${{ inputs.rehearse != '' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/rehearse.sh" base'
      env:
        INPUT_REHEARSE: ${{ inputs.rehearse }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_ARTIFACT: ${{ inputs.artifact }}
        INPUT_TOKEN: ${{ inputs.token }}
    - name: Rehearse
      id: rehearsal
      if: ${{ inputs.rehearse != '' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/rehearse.sh" rehearsal'
      env:
        INPUT_REHEARSE: ${{ inputs.rehearse }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_ARTIFACT: ${{ inputs.artifact }}
        BASE_REF: ${{ steps.base.outputs.ref }}
    - name: Comment
      id: comment
      if: ${{ !cancelled() && steps.install.outcome == 'success' }}
      continue-on-error: true
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/rehearse.sh" comment'
      env:
        INPUT_REHEARSE: ${{ inputs.rehearse }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_ARTIFACT: ${{ inputs.artifact }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_COMMENT: ${{ inputs.comment }}
    - if: ${{ !cancelled() && steps.rehearsal.outputs.report != '' }}
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ inputs.artifact }}-${{ steps.rehearsal.outputs.key }}
        path: ${{ steps.rehearsal.outputs.report }}
        if-no-files-found: ignore
        retention-days: 14
