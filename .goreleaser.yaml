# Run by `make dist` and `make publish`. docs/releasing.md has the steps.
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
  - formats: [binary]
    name_template: "lanekeeper-{{ .Os }}-{{ .Arch }}"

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
