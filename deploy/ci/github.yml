# Copy to .github/workflows/, and gate.py to ci/. The runner needs fleetprof and the devices.
name: fleetprof
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: write
jobs:
  gate:
    runs-on: [self-hosted, farm]
    env:
      FLEETPROF_SERVER: ${{ vars.FLEETPROF_SERVER }}
      FLEETPROF_TLS: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: make runner
      - run: >
          ci/gate.py -- sh -c 'fleetprof-agent run --model mv2 --build "$BUILD" --branch "$BRANCH"
          --devices adb --send runner:/data/local/tmp/runner --repeat 10 -- /data/local/tmp/runner'
        env:
          FLEETPROF_TOKEN: ${{ secrets.FLEETPROF_PUSH_TOKEN }}
          FLEETPROF_READ_TOKEN: ${{ secrets.FLEETPROF_READ_TOKEN }}
          GITHUB_TOKEN: ${{ github.token }}
