name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # Some tests bootstrap a Debian system from the host's apt sources, and boot it as root in namespaces of its own.
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    steps:
      - name: Install what the image lacks
        run: apt-get update -qq && apt-get install -qq --no-install-recommends iproute2 python3-venv
      # A cgroup with processes passes no controller on, and the tests' nodes need some. This changes only the container.
      - name: Let the container's cgroup pass on its controllers
        working-directory: /sys/fs/cgroup
        run: |
          mkdir init
          processes=$(cat cgroup.procs)
          for process in $processes; do echo "$process" >init/cgroup.procs || true; done
          sed 's/[a-z_]\+/+&/g' cgroup.controllers >cgroup.subtree_control
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-version: 2.9.0-0
          init-shell: none
      - run: .ci/run
