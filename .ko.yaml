# Run by `make image`, which also gives the base, the platforms and the user.
# The settings are those of .goreleaser.yaml, so the image holds the released binary.
builds:
  - id: lanekeeper
    main: .
    env: [CGO_ENABLED=0]
    flags: [-buildvcs=false]
    ldflags: ["{{ .Env.RELEASE_LDFLAGS }}"]
