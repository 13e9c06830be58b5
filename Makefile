MODULE := github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
MODULES := $(sort $(dir $(wildcard go.mod */go.mod e2e/*/go.mod)))

# Every target compiles with the same settings, so that Kubernetes is compiled once.
export CGO_ENABLED := 0
export GOGC ?= 400

LINT_VERSION := 2.12.2
GOLANGCI_LINT ?= $(CURDIR)/.tools/golangci-lint-$(LINT_VERSION)/bin/golangci-lint

# More arguments for go test, such as TESTFLAGS='-run NGINX -v'.
TESTFLAGS ?=

.PHONY: help build demo test test-unit test-e2e bench lint rig clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/lanekeeper, static and stripped
	go build -ldflags '-s -w -X $(MODULE)/internal/version.Version=$(VERSION)' -o bin/lanekeeper .

demo: rig ## Watch a release and an abort on all three routers, under the real controller
	@cd e2e && go run ./cmd/demo

test: rig ## Run every test
	@$(MAKE) --no-print-directory -o rig test-unit test-e2e

test-unit: ## Run the tests that need no control plane
	go test $(TESTFLAGS) ./...

# The tests mostly wait, so more of them run at once than there are cores.
test-e2e: rig ## Run the end-to-end tests
	cd e2e && go test -count=1 -parallel=12 -timeout=20m $(TESTFLAGS) ./...

bench: build ## Run the benchmarks and show the binary's size
	go test -run='^$$' -bench=. -benchmem ./...
	@wc -c <bin/lanekeeper | awk '{printf "bin/lanekeeper: %.1f MB\n", $$1 / 1e6}'

lint: $(GOLANGCI_LINT) ## Lint every module, tests included
	@set -e; for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && go mod tidy -diff && $(GOLANGCI_LINT) run --allow-parallel-runners ./... && go vet ./...); \
	done

rig: ## Build etcd, kube-apiserver and the Argo Rollouts controller into Go's cache
	@cd e2e && go run ./cmd/prebuild

clean: ## Remove built files and downloaded tools
	rm -rf bin dist .tools

# conda-forge has a finished build, which saves minutes of compiling.
$(CURDIR)/.tools/golangci-lint-%/bin/golangci-lint:
	{ command -v micromamba >/dev/null && micromamba create -q -y -p $(dir $(@D)) --override-channels -c conda-forge golangci-lint=$*; } || \
		GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$*
