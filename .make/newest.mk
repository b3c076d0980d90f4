.PHONY: test-newest

test-newest: build ## Run the end-to-end tests on Kubernetes 1.37; the first run may build the server
	.make/with-servers .make/with-newest $(MAKE) test-e2e
