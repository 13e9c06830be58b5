// Package flux tests the ignore rules with Flux's real kustomize-controller. `make test-flux` builds that and runs it.
package flux
