# The tables of compiler/kube are held to these as well, beside the newest and the oldest.
OTHER_VERSIONS ?= 1.32.3

.PHONY: test-newest

test-newest: build ## Run the end-to-end tests on Kubernetes 1.37; the first run may build the server
	ADMITC_OTHER_VERSIONS='$(OTHER_VERSIONS)' .make/with-servers .make/with-newest $(MAKE) test-e2e
