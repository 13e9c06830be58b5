version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - forcetypeassert
    - gocognit
    - gocritic
    - intrange
    - lll
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test:
        begin: false
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A struct tag cannot be wrapped, and tests may run to 140 columns.
      - linters: [lll]
        source: 'help:"'
      - linters: [lll]
        path: _test\.go
        source: '^.{0,140}$'
      - path: _test\.go
        linters: [forcetypeassert, gocognit, unparam]
      # Argo's stock RBAC grants Endpoints and no EndpointSlices.
      - linters: [staticcheck]
        text: "SA1019: .*Endpoint(s|Subset|Address|Port) is deprecated"

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/lanekeeper]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
