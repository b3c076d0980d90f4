VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
IMAGE_ARCHS ?= amd64 arm64

# $(call release,PROGRAM,OS/ARCH) builds $(DIST)/PROGRAM-OS-ARCH.
release = GOOS=$(patsubst %/,%,$(dir $(2))) GOARCH=$(notdir $(2)) go build \
	-ldflags '-s -w -X admitc.dev/admitc/cmd/internal/cli.version=$(VERSION)' \
	-o '$(DIST)/$(call released,$(1),$(2))' ./cmd/$(1)
released = $(1)-$(subst /,-,$(2))$(if $(filter windows/%,$(2)),.exe)
sha256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

define newline


endef

.PHONY: dist image

dist: ## Build static binaries of admitc for PLATFORMS into dist/, with checksums
	$(foreach platform,$(PLATFORMS),$(call release,admitc,$(platform))$(newline))
	cd '$(DIST)' && $(sha256) $(foreach platform,$(PLATFORMS),$(call released,admitc,$(platform))) > SHA256SUMS

image: image-admitc image-admitc-webhook ## Build OCI images of both programs for IMAGE_ARCHS into dist/images/

image-%:
	$(foreach arch,$(IMAGE_ARCHS),$(call release,$*,linux/$(arch))$(newline))
	go run ./cmd/internal/mkimage -name $* -version '$(VERSION)' -out '$(DIST)/images/$*' \
		$(foreach arch,$(IMAGE_ARCHS),'$(arch)=$(DIST)/$(call released,$*,linux/$(arch))')
