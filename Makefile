# `make help` lists the targets. Those of one topic live in .make/.

export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(GOFLAGS)) -trimpath

MODULES := . $(patsubst %/go.mod,%,$(wildcard fixtures/*/go.mod))
# The other modules, such as the benchmarks, are tested with the unit tests.
UNIT_MODULES := $(filter-out fixtures/e2e,$(MODULES))

# $(call each,MODULES,COMMAND) runs a command in every module, and stops at the first failure.
each = for module in $(1); do (cd $$module && echo "$$module: $(2)" && $(2)) || exit; done

.DEFAULT_GOAL := build
.PHONY: build example test test-unit test-e2e generate lint help

build: ## Build bin/admitc and bin/admitc-webhook
	go build -o bin/ ./cmd/admitc ./cmd/admitc-webhook

example: build ## Compile the worked example for prod
	bin/admitc generate -e prod fixtures/example

test: test-unit test-e2e ## Run all tests

# The cases share their harness with the end-to-end tests, and lie outside its module, where Go's test cache cannot see them.
test-unit: ## Run the tests that need no API server
	@$(call each,$(UNIT_MODULES),go test ./...)
	cd fixtures/e2e && go test -count=1 -run '^TestCasesOffline$$' .

# The result depends on programs that Go's test cache cannot see.
test-e2e: build ## Run the tests against etcd and kube-apiserver; RUN=pattern picks some
	cd fixtures/e2e && ADMITC_BIN="$(CURDIR)/bin" ../../.make/with-servers go test -count=1 -timeout=20m $(if $(RUN),-run '$(RUN)',-skip '^TestCasesOffline$$') ./...

generate: ## Rewrite the generated files
	go generate ./...

lint: ## Run gofmt, go vet and golangci-lint
	@unformatted=$$(gofmt -l cmd compiler lower fixtures) && test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	@$(call each,$(MODULES),go vet ./...)
	@$(call each,$(MODULES),golangci-lint run ./...)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include $(wildcard .make/*.mk)
