.PHONY: compat

compat: ## Check the Go API, flags, bundles and generated folders against fixtures/released
	.make/apidiff
	go test -run Released ./cmd/internal/cli ./cmd/internal/webhook
