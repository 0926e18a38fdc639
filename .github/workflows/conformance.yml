name: Conformance

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  conformance:
    name: ${{ matrix.provider }}, Kubernetes ${{ matrix.version }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - {provider: kind, version: "1.31"}
          - {provider: kind, version: "1.32"}
          - {provider: kind, version: "1.33"}
          - {provider: kind, version: "1.34"}
          - {provider: kind, version: "1.35"}
          - {provider: kind, version: "1.36"}
          - {provider: kind, version: "1.37"}
          # kind skips disk and PID pressure.
          - {provider: native, version: "1.34"}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./
        with:
          provider: ${{ matrix.provider }}
          version: ${{ matrix.version }}
          artifact: conformance-${{ matrix.provider }}-${{ matrix.version }}
