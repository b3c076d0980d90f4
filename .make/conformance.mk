.PHONY: conformance conformance-kyverno

conformance: build ## Run a copy of gatekeeper-library, CORPUS=DIR, and rewrite the table in docs/conformance.md
	@test -d "$(CORPUS)/library" || { echo "Set CORPUS to a copy of open-policy-agent/gatekeeper-library." >&2; exit 2; }
	go test -count=1 -run Corpus ./compiler/internal/frontend/rego -corpus "$(abspath $(CORPUS))/library"
	cd fixtures/e2e && ADMITC_BIN="$(CURDIR)/bin" ADMITC_CORPUS="$(abspath $(CORPUS))" \
		../../.make/with-servers go test -count=1 -timeout=30m -v ./conformance

conformance-kyverno: build ## Run a copy of kyverno/policies, CORPUS=DIR
	@test -d "$(CORPUS)/pod-security" || { echo "Set CORPUS to a copy of kyverno/policies." >&2; exit 2; }
	cd fixtures/e2e && ADMITC_BIN="$(CURDIR)/bin" ADMITC_KYVERNO_CORPUS="$(abspath $(CORPUS))" \
		../../.make/with-servers go test -count=1 -timeout=30m -v -run TestKyvernoLibrary ./conformance
