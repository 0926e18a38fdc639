name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  chaos:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./
        with:
          # On kind a runner's user can neither send load to a Service nor fill a disk.
          provider: native
          arguments: -m chaos --cluster-strict
          artifact: chaos

  checks:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        # `evidence` is `kube-harness prove` on every broken cluster, and then every defect.
        target: [test-slow, evidence, mutants]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.11"
      # As root, or all that needs real kubelets would be skipped.
      - run: sudo --preserve-env --set-home make "$TARGET" PYTHON="$(command -v python)"
        env:
          TARGET: ${{ matrix.target }}

  ballast:
    name: ballast against --exact, seeds ${{ matrix.first }} to ${{ matrix.last }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - {first: 1, last: 100}
          - {first: 101, last: 200}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.11"
      - run: make .venv/.installed && .venv/bin/python -m tests.rehearse.reach "$FIRST" "$LAST"
        env:
          FIRST: ${{ matrix.first }}
          LAST: ${{ matrix.last }}
