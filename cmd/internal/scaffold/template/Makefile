ADMITC ?= admitc

.PHONY: generate check test

generate:
	$(ADMITC) generate --strict --all-environments --out deploy policies

check: test
	$(ADMITC) generate --strict --all-environments --out deploy --check policies

test:
	$(ADMITC) test policies tests
