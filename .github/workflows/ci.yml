name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        # One older than the glibc that TFX's wheels need, and one that has it.
        os: [ubuntu-22.04, ubuntu-24.04]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      # The Flink cluster needs a network namespace, which Ubuntu 24.04 keeps from ordinary users.
      - run: sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run
      - run: scripts/check-install
