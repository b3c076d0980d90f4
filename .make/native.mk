ROUNDS ?= 8

.PHONY: bench-apiserver differential

bench-apiserver: build ## Measure the API server's CPU under emitted policies, beside its peers
	cd fixtures/e2e && ADMITC_BIN="$(CURDIR)/bin" ../../.make/with-servers go test -run '^$$' -bench APIServerCPU -benchtime 21x .

differential: build ## Compare the evaluator, the webhook and native policies on ROUNDS x 2,500 requests
	cd fixtures/e2e && ADMITC_BIN="$(CURDIR)/bin" ../../.make/with-servers \
		go test -count=1 -timeout=2h -v -run BackEndsAgreeWithTheEvaluator . -differential.rounds=$(ROUNDS) -differential.scale=6
