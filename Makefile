# Every build uses the same flags, so that all of them share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath
export AWS_EC2_METADATA_DISABLED := true

TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/lint/bin:$(PATH)

.PHONY: help tools demo test lint dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-6s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

tools: ## Fetch the rig's pinned programs into .tools/
	@scripts/tools.sh rig

demo: tools ## Deploy and destroy a stack on this machine, and show the teardown
	@echo "Building the demo (the first build compiles Helm and CDK, which takes minutes)" >&2
	@go build -o $(TOOLS)/build/demo ./internal/rig/demo
	@$(TOOLS)/build/demo

test: tools ## Run every test, none skipped
	HELM_TEARDOWN_REQUIRE_TOOLS=1 go test -timeout 30m ./...

lint: ## Check the Go, Python, JavaScript and shell code
	@scripts/tools.sh lint
	golangci-lint run --allow-parallel-runners
	cd scripts && ruff check && ruff format --check && mypy && biome check
	shellcheck scripts/*.sh .ci/run

dist: ## Write the Lambda zips, the CLI, the plain template and checksums to dist/
	@scripts/tools.sh rig
	PATH="$(TOOLS)/env/bin:$$PATH" go run ./cmd/dist -out dist
