# Every build uses the same flags, so that all of them share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath
export AWS_EC2_METADATA_DISABLED := true

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
TEST_JOBS ?= 3
TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/lint/bin:$(PATH)

.PHONY: help tools dist-tools demo test test-controllers compat lint generate dist publish bench soak fuzz

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

tools: ## Fetch the rig's pinned programs into .tools/
	@scripts/tools.sh rig

dist-tools:
	@scripts/tools.sh dist

demo: tools ## Deploy and destroy a stack on this machine, and show the teardown
	@echo "Building the demo (the first build compiles Helm and CDK, which takes minutes)" >&2
	@go build -o $(TOOLS)/build/demo ./test/demo
	@$(TOOLS)/build/demo

# The tests are short of processor time, not of memory: hence GOGC. On two cores a third package fills the others' waits.
test: tools dist-tools ## Run every test but those with real controllers, none skipped
	@scripts/tools.sh apps
	HELM_TEARDOWN_REQUIRE_TOOLS=1 GOGC=400 go test -count 1 -timeout 30m -p $(TEST_JOBS) ./...

test-controllers: tools ## Run the tests with real controllers (RUN=pattern: only some)
	@scripts/tools.sh controllers
	HELM_TEARDOWN_REQUIRE_TOOLS=1 GOGC=400 go test -count 1 -timeout 30m -parallel $(TEST_JOBS) -tags controllers -run '$(RUN)' ./test/controllers

compat: tools dist-tools ## Try the npm package with EKS Blueprints
	@scripts/tools.sh blueprints
	HELM_TEARDOWN_REQUIRE_TOOLS=1 go test -count 1 -tags compat -run Blueprints ./internal/release/npm

lint: dist-tools ## Check the Go, TypeScript, Python, JavaScript and shell code, and the GitHub workflows
	@scripts/tools.sh lint
	golangci-lint run --allow-parallel-runners
	GOOS=wasip1 GOARCH=wasm go vet ./cmd/blueprint
	cd test && ruff check && ruff format --check && mypy
	cd test/rig/awsrig && biome check
	cd infra/jsii && biome check && PATH="$(TOOLS)/pack/bin:$$PATH" $(TOOLS)/jsii/node_modules/.bin/tsc --project tsconfig.check.json
	shellcheck scripts/*.sh .ci/run
	actionlint

generate: dist-tools ## Rewrite the TypeScript props from the Go ones
	PATH="$(TOOLS)/pack/bin:$$PATH" go run ./cmd/dist -generate

dist: generate ## Write the npm and Python packages, the CLI and the plain template to dist/ (HOST_ONLY=1: for this machine only)
	PATH="$(TOOLS)/pack/bin:$$PATH" go run ./cmd/dist -out dist -version $(VERSION) $(if $(HOST_ONLY),-host)

publish: ## Upload dist/ with the token in PUBLISH_TOKEN (TO=github, npm or pypi; VERSION=v1.2.3)
	@scripts/publish.sh '$(TO)' '$(VERSION)'

bench: tools ## Measure against Helm and helmfile, and at scale
	@go build -o $(TOOLS)/build/bench ./test/bench
	@$(TOOLS)/build/bench
	@echo; echo "Releases that are stuck for the whole window, in simulated time:"
	@go test -count 1 -v -run StuckReleasesFit ./internal/engine -whole-window >$(TOOLS)/build/stuck.log
	@grep 'events in' $(TOOLS)/build/stuck.log

soak: tools ## Run 10,000 new generated clusters and 50 apps (or those from SEED on), the whole fault campaign, and the race detector (an hour; needs a C compiler)
	@seed=$(or $(SEED),$$(od -An -N4 -tu4 /dev/urandom | tr -d ' ')); echo "The first seed is $$seed. To repeat this run: make soak SEED=$$seed"; \
		HELM_TEARDOWN_REQUIRE_TOOLS=1 GOGC=400 go test -count 1 -timeout 2h -v ./test/simulation -first $$seed -seeds 10000 -replays 20 && \
		HELM_TEARDOWN_REQUIRE_TOOLS=1 GOGC=400 go test -count 1 -timeout 2h -v ./test/e2e -run GeneratedApp -first $$seed -apps 50
	HELM_TEARDOWN_REQUIRE_TOOLS=1 go test -count 1 -timeout 2h -v ./test/soak -parallel 4 -clusters 4 -first 0 -stride 1 -runs 600
	HELM_TEARDOWN_REQUIRE_TOOLS=1 CGO_ENABLED=1 go test -count 1 -timeout 1h -race ./internal/engine ./test/soak

fuzz: ## Fuzz the property, chart list and record decoders for a minute each
	@set -e; for file in $$(grep -rl --include '*_test.go' '^func Fuzz' internal); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p' $$file); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime 1m ./$$(dirname $$file); \
		done; \
	done
