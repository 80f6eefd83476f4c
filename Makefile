PREFIX ?= $(HOME)/.local
TOOLS := $(CURDIR)/.tools/bin
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
GO_ARCH_LINT := github.com/fe3dback/go-arch-lint@v1.13.0
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w'

.PHONY: build tools test test-race lint lint-arch spike clean

build:
	$(BUILD) -o bin/awf ./cmd/awf

test:
	go test ./...

test-race:
	go test -race ./...

lint: lint-arch $(TOOLS)/golangci-lint
	go vet ./...
	GOOS=darwin go vet ./...
	$(TOOLS)/golangci-lint run ./...
	cd spike && go vet ./... && $(TOOLS)/golangci-lint run ./...

lint-arch: $(TOOLS)/go-arch-lint
	$(TOOLS)/go-arch-lint check

tools: $(TOOLS)/golangci-lint $(TOOLS)/go-arch-lint

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install $(GOLANGCI_LINT)

$(TOOLS)/go-arch-lint:
	GOBIN=$(TOOLS) go install $(GO_ARCH_LINT)

spike:
	cd spike && go run .

clean:
	rm -rf bin dist
