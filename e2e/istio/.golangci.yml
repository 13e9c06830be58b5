# Only linters that read this module alone. The others would analyse all of Istio, for minutes.
version: "2"

linters:
  default: none
  enable:
    - copyloopvar
    - errcheck
    - gocritic
    - ineffassign
    - intrange
    - misspell
    - revive
    - thelper
    - unconvert
    - unused
    - usetesting

formatters:
  enable:
    - gofmt
