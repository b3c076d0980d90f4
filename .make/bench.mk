# The benchmarks of docs/performance.md. They need Linux.

GATEKEEPER_MODULE := github.com/open-policy-agent/gatekeeper/v3
GATEKEEPER_VERSION := v3.23.1
# GATEKEEPER_BIN is a folder with gatekeeper and gator, which are built if they are not there.
GATEKEEPER_BIN ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/admitc/gatekeeper-$(GATEKEEPER_VERSION)
BENCH ?= Webhook|Inventory|Compile|Audit

.PHONY: bench soak

bench: build $(GATEKEEPER_BIN)/gator ## Measure admitc beside Gatekeeper; CORPUS=DIR names gatekeeper-library, BENCH=pattern picks some
	cd fixtures/bench && go build -o ../../bin/bench-floor ./floor && go test -c -o ../../bin/bench .
	.make/with-servers fixtures/bench/isolated '$(CURDIR)/bin' -test.bench '$(BENCH)' $(BENCHFLAGS) \
		-gatekeeper '$(abspath $(GATEKEEPER_BIN))' -corpus '$(abspath $(CORPUS))' \
		-crds "$$(go mod download $(GATEKEEPER_MODULE)@$(GATEKEEPER_VERSION) && go list -m -f '{{.Dir}}' $(GATEKEEPER_MODULE)@$(GATEKEEPER_VERSION))/config/crd/bases"

soak: build ## Show that the webhook's memory stays flat under five minutes of load
	cd fixtures/bench && go test -c -o ../../bin/bench .
	.make/with-servers fixtures/bench/isolated '$(CURDIR)/bin' -test.bench Soak

$(GATEKEEPER_BIN)/gator:
	GOBIN='$(abspath $(GATEKEEPER_BIN))' go install $(GATEKEEPER_MODULE)@$(GATEKEEPER_VERSION) $(GATEKEEPER_MODULE)/cmd/gator@$(GATEKEEPER_VERSION)
