name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  release:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write # for the draft release
      id-token: write # for keyless signatures
    env:
      VERSION: ${{ github.ref_name }}
      IMAGE: ${{ vars.IMAGE }}
    steps:
      - name: Require an image repository
        run: ': "${IMAGE:?set the repository variable IMAGE, as CONTRIBUTING.md says}"'
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The release notes list the commits since the last tag.
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false # Nothing that an earlier run left goes into a release.
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: release
          create-args: --override-channels -c conda-forge syft=1.44.0 cosign=3.0.4
      - name: Draft the release, with checksums, SBOMs and a signature
        shell: bash -leo pipefail {0} # A login shell finds syft and cosign.
        run: make publish
        env:
          GITHUB_TOKEN: ${{ github.token }}
          GORELEASER_CURRENT_TAG: ${{ github.ref_name }}
      - name: Push and sign the image
        shell: bash -leo pipefail {0}
        run: |
          cosign login "${IMAGE%%/*}" --username "$REGISTRY_USERNAME" --password-stdin <<<"$REGISTRY_PASSWORD"
          make image
          xargs cosign sign --yes <dist/image-refs.txt
        env:
          REGISTRY_USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
