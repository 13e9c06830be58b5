# Copy this to .github/workflows/, and put in the place where you serve the binary.
name: Lint Rollouts
on: pull_request

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Lanekeeper
        run: |
          curl -fsSL -o "$RUNNER_TEMP/lanekeeper" https://example.com/lanekeeper/VERSION/lanekeeper-linux-amd64
          echo "SHA256  $RUNNER_TEMP/lanekeeper" | sha256sum -c
          sudo install "$RUNNER_TEMP/lanekeeper" /usr/local/bin/
      # The runner has helm and kustomize. If a chart depends on a remote one, run helm dependency build here.
      - name: Lint the repository
        run: lanekeeper lint -f . -o github
