# Run by `make dist` and `make publish`. CONTRIBUTING.md has the steps.
version: 2
project_name: lanekeeper

builds:
  # Named and placed as they are published, so that checksums.txt holds in dist/ too.
  # Without the ./ GoReleaser would warn of two artifacts with one name.
  - binary: "./lanekeeper-{{ .Os }}-{{ .Arch }}"
    no_unique_dist_dir: true
    targets: [linux_amd64_v1, linux_arm64_v8.0, darwin_amd64_v1, darwin_arm64_v8.0, windows_amd64_v1]
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=false]
    # The Makefile names the version and commit: GoReleaser knows neither in a clone with no remote.
    ldflags: ["{{ .Env.RELEASE_LDFLAGS }}"]

# The controller downloads a bare binary from a fixed address. It cannot unpack an archive.
archives:
  - id: bare
    formats: [binary]
    name_template: "lanekeeper-{{ .Os }}-{{ .Arch }}"
  # Krew installs only from an archive.
  - id: krew
    formats: [tar.gz]
    name_template: "kubectl-lanekeeper-{{ .Os }}-{{ .Arch }}"
    files: [LICENSE]

# The manifest goes into the release, as dist/krew/lanekeeper.yaml, and to no index.
krews:
  - name: lanekeeper
    ids: [krew]
    skip_upload: true
    homepage: https://github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper
    short_description: Check, explain and abort Argo Rollouts traffic
    description: >-
      The command line of Lanekeeper, a traffic router for Argo Rollouts. It shows where each
      Rollout's traffic is, says why one is stuck, and aborts an update without the controller.

sboms:
  - artifacts: binary
    documents: ["lanekeeper-{{ .Os }}-{{ .Arch }}.spdx.json"]

checksum:
  name_template: checksums.txt

# One keyless signature covers every file, through its checksum.
signs:
  - artifacts: checksum
    cmd: cosign
    signature: "${artifact}.sigstore.json"
    args: [sign-blob, --yes, "--bundle=${signature}", "${artifact}"]

release:
  github: {owner: lanekeeper, name: rollouts-plugin-trafficrouter-lanekeeper}
  draft: true
  prerelease: auto
  extra_files:
    - glob: dist/krew/lanekeeper.yaml
