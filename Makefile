MODULE := github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
VERSION_LDFLAGS = -s -w -X $(MODULE)/internal/version.Version=$(VERSION) -X $(MODULE)/internal/version.Commit=$(COMMIT)
MODULES := $(sort $(dir $(wildcard go.mod */go.mod e2e/*/go.mod)))

# Every target compiles with the same settings, so that Kubernetes is compiled once.
export CGO_ENABLED := 0
export GOGC ?= 400

LINT_VERSION := 2.12.2
# The linter's cache holds paths, so two checkouts cannot share one.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
GOLANGCI_LINT ?= $(CURDIR)/.tools/golangci-lint-$(LINT_VERSION)/bin/golangci-lint

# Other projects' programs, for the conformance tests. Without them those tests are skipped, or fail if CI is set.
CONFORMANCE_TOOLS := traefik-3.7.1 moto-5.1.22 lbc-3.7.1 helm-4.2.0 kubectl-1.34.3 promtool-system argocd-3.4.3

# The earlier Argo Rollouts controllers that make test-old-controllers runs.
# Each must compile with the installed Go: a later patch version of Argo can need a later one of Go.
OLD_CONTROLLERS ?= v1.9.2 v1.8.5

# The controller that make test-new-controller runs. It needs a later Go than go.mod does, so the go command
# fetches NEW_CONTROLLER_GOTOOLCHAIN to build it. Set that to local if the installed Go is new enough.
NEW_CONTROLLER ?= v1.11.0
NEW_CONTROLLER_GOTOOLCHAIN ?= go1.27.3
NEW_CONTROLLER_DIR := .tools/argo-rollouts-$(NEW_CONTROLLER)

# The version of Flux's kustomize-controller that make test-flux runs. v1.10 needs Go 1.27.
FLUX := v1.9.6

# More arguments for go test, such as TESTFLAGS='-run NGINX -v'.
TESTFLAGS ?=

# The packages of the e2e module that make test-e2e runs. The one for Flux has a target of its own.
E2E_PACKAGES ?= $(filter-out %/e2e/flux,$(shell go -C e2e list ./...))

# How long make fuzz runs each fuzzer, and how long make soak runs.
FUZZTIME ?= 30s
SOAKTIME ?= 10m

# More arguments for the fleet benchmark, such as BENCHFLAGS='--rows alb,mesh --rollouts 10'.
BENCHFLAGS ?=

.PHONY: help build demo test test-unit test-e2e test-istio test-race test-ci test-old-controllers test-flux
.PHONY: test-new-controller test-race-unit test-race-model fuzz soak bench lint harness conformance-tools clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-20s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/lanekeeper, static and stripped
	go build -ldflags '$(VERSION_LDFLAGS)' -o bin/lanekeeper .

demo: harness ## Watch an update and an abort on all four routers, under the real controller
	@cd e2e && go run ./cmd/demo

test: harness ## Run every test but those of test-flux, test-old-controllers and test-new-controller
	@$(MAKE) --no-print-directory -o harness test-unit test-istio test-e2e

test-unit: ## Run the tests that need no control plane
	go test $(TESTFLAGS) ./...

# The tests mostly wait, so more of them run at once than there are cores.
test-e2e: harness ## Run the end-to-end tests
	cd e2e && go test -count=1 -parallel=16 -timeout=25m $(TESTFLAGS) $(E2E_PACKAGES)
	@for tool in $(CONFORMANCE_TOOLS); do test -e .tools/judges/$${tool%-*} || \
		echo "NOT INSTALLED: $${tool%-*}. Its tests need make conformance-tools, which needs micromamba."; done

test-race: test-race-unit test-race-model ## Run the unit tests and the model test with the race detector (needs a C compiler)

test-race-unit:
	CGO_ENABLED=1 go test -race $(TESTFLAGS) ./...

test-race-model: harness
	cd e2e && CGO_ENABLED=1 go test -race -count=1 -timeout=20m $(TESTFLAGS) ./model

# The model test and the first end-to-end tests mostly wait, so they run side by side.
test-ci: harness ## Run the tests of make test, with the race detector where test-race has it (needs a C compiler)
	@$(MAKE) --no-print-directory -o harness test-race-unit test-istio
	@$(MAKE) --no-print-directory -o harness -j2 test-race-model test-e2e \
		E2E_PACKAGES='$(filter-out %/e2e/model,$(E2E_PACKAGES))'

# Go's test cache would not see a change to the planning results, which lie outside this module.
test-istio: ## Check the planning results with Istio's own code (compiles for minutes, once)
	cd e2e/istio && go test -count=1 -vet=off $(TESTFLAGS) ./...

# Go spends up to a minute on shrinking each new input, unless told otherwise.
fuzz: ## Run each fuzzer for FUZZTIME
	@set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' .); do \
		for fuzzer in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p' $$file); do \
			echo "$$fuzzer in $${file%/*}"; \
			go test -run='^$$' -fuzz="^$$fuzzer$$" -fuzztime=$(FUZZTIME) -fuzzminimizetime=20x $${file%/*}; \
		done; \
	done

soak: harness ## Run the model test for SOAKTIME with the race detector (needs a C compiler)
	cd e2e && CGO_ENABLED=1 go test -race -count=1 -timeout=0 -v -run=TestSoak ./model -soak=$(SOAKTIME) $(TESTFLAGS)

test-old-controllers: $(OLD_CONTROLLERS:%=.tools/argo-rollouts-%/controller)
test-old-controllers: harness ## Run an update and an abort under Argo Rollouts v1.8 and v1.9 (compiles for minutes)
	@set -e; for version in $(OLD_CONTROLLERS); do \
		echo "Argo Rollouts $$version"; \
		E2E_CONTROLLER_BINARY=$(CURDIR)/.tools/argo-rollouts-$$version/controller go -C e2e test -count=1 \
			-run 'TestAnUpdateMovesAllThreeRouters|TestAnAbortReturnsEveryRouter' $(TESTFLAGS) .; \
	done

test-new-controller: $(NEW_CONTROLLER_DIR)/controller $(NEW_CONTROLLER_DIR)/source
test-new-controller: harness ## Run the end-to-end tests under Argo Rollouts v1.11, with its own manifests (compiles for minutes)
	@E2E_CONTROLLER_BINARY=$(CURDIR)/$(NEW_CONTROLLER_DIR)/controller E2E_CONTROLLER_SOURCE=$(CURDIR)/$(NEW_CONTROLLER_DIR)/source \
		$(MAKE) --no-print-directory -o harness test-e2e E2E_PACKAGES='. ./deploy'

test-flux: .tools/flux-$(FLUX)/bin/kustomize-controller
test-flux: harness ## Run the ignore rules under Flux's kustomize-controller (compiles for minutes, once)
	@mkdir -p .tools/judges
	@ln -sfn ../flux-$(FLUX) .tools/judges/flux
	cd e2e && go test -count=1 $(TESTFLAGS) ./flux

# GOGC above is for the compiler. Benchmarks get the default, as the binary does.
bench: build harness ## Run the benchmarks, show the binary's size, and compare a fleet with the built-in routers
	go test -exec='env GOGC=100' -run='^$$' -bench=. -benchmem ./...
	@wc -c <bin/lanekeeper | awk '{printf "bin/lanekeeper: %.1f MB\n", $$1 / 1e6}'
	cd e2e && E2E_PLUGIN_BINARY=../bin/lanekeeper go run ./cmd/bench $(BENCHFLAGS)

# e2e/istio gets no go vet, here or in its tests: that would type-check all of Istio again.
lint: $(GOLANGCI_LINT) ## Lint every module, tests included
	@set -e; for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && go mod tidy -diff && $(GOLANGCI_LINT) run --allow-parallel-runners ./...); \
	done
	go vet ./...
	cd e2e && go vet ./...

harness: ## Build etcd, kube-apiserver and the Argo Rollouts controller into Go's cache
	@cd e2e && go run ./cmd/prebuild

conformance-tools: $(CONFORMANCE_TOOLS:%=.tools/%/installed)
conformance-tools: ## Install Traefik, moto, the AWS Load Balancer Controller, Argo CD, helm, kubectl and promtool (needs micromamba)
	@mkdir -p .tools/judges
	@for tool in $(CONFORMANCE_TOOLS); do ln -sfn ../$$tool .tools/judges/$${tool%-*}; done

clean: ## Remove built files and downloaded tools
	rm -rf bin dist .tools

$(CURDIR)/.tools/golangci-lint-%/bin/golangci-lint:
	$(call install-tool,github.com/golangci/golangci-lint/v2/cmd/golangci-lint)

define conda-install
	@command -v micromamba >/dev/null || \
		{ echo 'Traefik, moto, Argo CD, helm and kubectl come from conda-forge: install micromamba first.' >&2; exit 1; }
	rm -rf $(@D)
	micromamba create -q -y -p $(CURDIR)/$(@D) --override-channels -c conda-forge $(1)
	@touch $@
endef

.tools/traefik-%/installed:
	$(call conda-install,traefik=$*)

.tools/moto-%/installed:
	$(call conda-install,moto=$* flask flask-cors)

# This package is all of Argo CD, not only its command line.
.tools/argocd-%/installed:
	$(call conda-install,argocd-cli=$* redis-server)

.tools/helm-%/installed:
	$(call conda-install,kubernetes-helm=$*)

.tools/kubectl-%/installed:
	$(call conda-install,kubernetes-client=$*)

# conda-forge's prometheus has no promtool. Without one on PATH, this unpacks the system's package, which needs no root.
# Debian 12 has it in the package prometheus, and later releases in a package of its own.
.tools/promtool-system/installed:
	@command -v promtool >/dev/null || command -v apt-get >/dev/null || \
		{ echo 'promtool comes with Prometheus: put it on PATH first.' >&2; exit 1; }
	rm -rf $(@D)
	mkdir -p $(@D)/bin $(@D)/apt/lists/partial
	set -e; cd $(@D)/apt; if command -v promtool >/dev/null; then ln -s "$$(command -v promtool)" ../bin/; else \
		apt="apt-get -qq -o Dir::State::Lists=$$PWD/lists -o Dir::Cache=$$PWD"; $$apt update; \
		$$apt download promtool 2>/dev/null || $$apt download prometheus; \
		dpkg-deb -x ./*.deb .; mv usr/bin/promtool ../bin/; fi
	rm -rf $(@D)/apt
	@touch $@

.tools/lbc-%/installed:
	@echo 'building the AWS Load Balancer Controller (about 3 minutes on two cores, once)'
	GOBIN=$(CURDIR)/$(@D)/bin go install sigs.k8s.io/aws-load-balancer-controller/v3@v$*
	@touch $@

.tools/argo-rollouts-%/controller:
	@echo 'building the Argo Rollouts controller $* (4 to 9 minutes on two cores, once)'
	@$(call build-module,github.com/argoproj/argo-rollouts,/cmd/rollouts-controller)

# An older Go refuses even to download that module.
$(NEW_CONTROLLER_DIR)/%: export GOTOOLCHAIN := $(NEW_CONTROLLER_GOTOOLCHAIN)

.tools/argo-rollouts-%/source:
	@mkdir -p $(@D)
	go -C / mod download github.com/argoproj/argo-rollouts@$*
	ln -sfn "$$(go env GOMODCACHE)/github.com/argoproj/argo-rollouts@$*" $@

.tools/flux-%/bin/kustomize-controller:
	@echo "building Flux's kustomize-controller $* (about 3 minutes on two cores, once)"
	@$(call build-module,github.com/fluxcd/kustomize-controller)

# Builds the package $(2) of the module $(1). go install refuses a module with a replace block, so a temporary module
# borrows its go.mod. A download lacks the nested module api, which is fetched by its own version.
define build-module
	set -e; module=$$(mktemp -d); trap 'rm -rf "$$module"' EXIT; cd "$$module"; \
	go mod download $(1)@$*; \
	source=$$(go env GOMODCACHE)/$(1)@$*; cat "$$source/go.mod" >go.mod; cat "$$source/go.sum" >go.sum; \
	go mod edit -module=borrowed -require=$(1)@$* -dropreplace=$(1)/api; \
	go build -mod=mod -ldflags '-s -w' -o $(CURDIR)/$@ $(1)$(2)
endef

# Releases. CONTRIBUTING.md has the steps.
.PHONY: dist publish image check-release

COMMIT ?= $(shell git rev-parse HEAD 2>/dev/null)
IMAGE ?= registry.example.com/lanekeeper
IMAGE_PLATFORMS ?= linux/amd64,linux/arm64

GORELEASER := .tools/goreleaser-2.11.2/bin/goreleaser
ACTIONLINT := .tools/actionlint-1.7.12/bin/actionlint
KO := .tools/ko-0.18.1/bin/ko
CRANE := .tools/crane-0.21.6/bin/crane

dist publish image: export RELEASE_LDFLAGS = $(VERSION_LDFLAGS)

dist: $(GORELEASER) ## Build the release binaries and their checksums in dist/
	$(GORELEASER) release --snapshot --clean --skip=sbom,sign

# For the release workflow: it needs a tag, GITHUB_TOKEN, syft and cosign.
publish: $(GORELEASER)
	$(GORELEASER) release --clean

# ko needs a base in a registry. Ours is empty: in a pod the binary trusts only its ServiceAccount's CA.
image: $(KO) $(CRANE) ## Build and push the image, as in IMAGE=registry.example.com/lanekeeper
	@case '$(IMAGE)' in registry.example.com/*) \
		echo 'make image pushes: set IMAGE to your repository.' >&2; exit 1;; esac
	@mkdir -p dist
	head -c 1024 /dev/zero >dist/empty.tar
	set -e; bases=; empty=$$($(CRANE) append --oci-empty-base -f dist/empty.tar -t $(IMAGE):base); \
	for platform in $$(echo $(IMAGE_PLATFORMS) | tr , ' '); do \
		bases="$$bases -m $$($(CRANE) mutate --set-platform $$platform $$empty)"; \
	done; \
	$(CRANE) index append $$bases -t $(IMAGE):base
	KO_DOCKER_REPO=$(IMAGE) KO_DEFAULTBASEIMAGE=$(IMAGE):base $(KO) build --bare --platform=$(IMAGE_PLATFORMS) \
		--image-user=65532:65532 --tags=$(VERSION) --image-refs=dist/image-refs.txt \
		--image-label=org.opencontainers.image.version=$(VERSION),org.opencontainers.image.revision=$(COMMIT) .

check-release: $(GORELEASER) $(ACTIONLINT) ## Check the release configuration and the workflows
	$(GORELEASER) check
	$(ACTIONLINT) .github/workflows/*.yaml deploy/ci/github-workflow.yaml

# Takes conda-forge's finished build of a tool, or else compiles the Go package $(1).
define install-tool
	{ command -v micromamba >/dev/null && \
		micromamba create -q -y -p $(abspath $(@D)/..) --override-channels -c conda-forge $(@F)=$*; } || \
		GOBIN=$(abspath $(@D)) go install $(1)@v$*
endef

.tools/goreleaser-%/bin/goreleaser:
	$(call install-tool,github.com/goreleaser/goreleaser/v2)

.tools/actionlint-%/bin/actionlint:
	$(call install-tool,github.com/rhysd/actionlint/cmd/actionlint)

.tools/ko-%/bin/ko:
	$(call install-tool,github.com/google/ko)

.tools/crane-%/bin/crane:
	$(call install-tool,github.com/google/go-containerregistry/cmd/crane)
