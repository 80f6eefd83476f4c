PREFIX ?= $(HOME)/.local
TOOLS := .tools/bin
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
GO_ARCH_LINT := github.com/fe3dback/go-arch-lint@v1.13.0
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w'

PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
ADAPTER := ./internal/infrastructure/acp
ENGINE := ./internal/application/engine/...
MIN_COVERAGE := 85

.PHONY: build install dist demo test test-race coverage lint lint-arch tools spike e2e e2e-dist e2e-zed bench soak clean

build:
	$(BUILD) -o bin/awf ./cmd/awf

install:
	$(BUILD) -o "$(DESTDIR)$(PREFIX)/bin/awf" ./cmd/awf
	@echo "Installed $(PREFIX)/bin/awf"

dist: build
	rm -rf dist
	bin/awf man-pages dist/shared/man/man1
	mkdir dist/shared/completions
	bin/awf completion bash > dist/shared/completions/awf.bash
	bin/awf completion zsh > dist/shared/completions/_awf
	bin/awf completion fish > dist/shared/completions/awf.fish
	set -e; version=$$(bin/awf --version | grep -o '[0-9][0-9.]*' | head -n 1); \
	for platform in $(PLATFORMS); do \
		name=awf-$$version-$$platform; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o dist/$$name/awf ./cmd/awf; \
		cp -R README.md CHANGELOG.md docs dist/shared/* dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	rm -r dist/shared
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > checksums.txt

demo: build
	examples/demo/run.sh "$(CURDIR)/bin/awf"

test:
	go test ./...

test-race:
	go test -race -timeout 30m ./...

coverage:
	mkdir -p bin
	go test -coverprofile=bin/adapter.cover $(ADAPTER)
	go tool cover -func=bin/adapter.cover | awk '/^total:/ { print "adapter coverage: " $$3; above = $$3 + 0 > $(MIN_COVERAGE) } END { exit !above }'
	go test -coverpkg=$(ENGINE) -coverprofile=bin/engine.cover $(ENGINE) ./internal/application/session
	go test -coverpkg=$(ENGINE) -coverprofile=bin/scripts.cover -run '^TestScripts$$' ./cmd/awf
	awk -v minimum=$(MIN_COVERAGE) -f .ci/coverage.awk bin/engine.cover bin/scripts.cover

lint: lint-arch $(TOOLS)/golangci-lint
	go vet ./...
	GOOS=darwin go vet ./...
	$(TOOLS)/golangci-lint run ./...
	cd spike && go vet ./... && ../$(TOOLS)/golangci-lint run ./...

lint-arch: $(TOOLS)/go-arch-lint
	$(TOOLS)/go-arch-lint check

tools: $(TOOLS)/golangci-lint $(TOOLS)/go-arch-lint

$(TOOLS)/golangci-lint:
	GOBIN="$(CURDIR)/$(TOOLS)" go install $(GOLANGCI_LINT)

$(TOOLS)/go-arch-lint:
	GOBIN="$(CURDIR)/$(TOOLS)" go install $(GO_ARCH_LINT)

spike:
	cd spike && go run .

e2e: build
	e2e/typescript/run.sh
	e2e/acpx/run.sh
	e2e/agents/run.sh

e2e-dist: dist
	e2e/dist/run.sh

e2e-zed: build
	e2e/zed/run.sh

bench: build
	go run ./bench

soak: build
	go run ./e2e/soak
	go run ./e2e/soak/worktrees

clean:
	rm -rf bin dist
