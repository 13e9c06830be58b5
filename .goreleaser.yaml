version: 2
project_name: lanekeeper

builds:
  - binary: lanekeeper
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w -X github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/version.Version={{ .Tag }}
    mod_timestamp: "{{ .CommitTimestamp }}"

# The controller downloads a bare binary from a fixed address. It cannot unpack an archive.
archives:
  - formats: [binary]
    name_template: "lanekeeper-{{ .Os }}-{{ .Arch }}"

checksum:
  name_template: checksums.txt

release:
  github: {owner: lanekeeper, name: rollouts-plugin-trafficrouter-lanekeeper}
  draft: true
