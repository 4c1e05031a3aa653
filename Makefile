LINT := bin/golangci-lint-v2.15.0

UNIT = $(shell go list ./... | grep -v '/e2e$$')
# The end-to-end tests build the binary themselves, which Go's test cache cannot see.
# Most of them wait more than they compute, so more run at once than there are cores.
E2E := go test -count=1 -parallel 4 -timeout 60m

.PHONY: build test test-all programs test-slow test-race test-api test-cluster test-live test-dist lint bench bench-large chaos fuzz dist fixtures docs

build:
	go build -o skep ./cmd/skep

# This needs only Go, git and make. The end-to-end tests look out for their own hangs.
test:
	@go test -count=1 -timeout 110s $(UNIT)
	$(E2E) ./e2e

test-all: programs test test-api test-slow test-cluster

programs:
	@.ci/programs

# These are the end-to-end tests that "make test" leaves out, since they take long or need other programs.
test-slow: programs
	$(E2E) -tags slow ./e2e -skip "^($$(go test -list Test ./e2e | grep ^Test | paste -sd '|' -))$$"

# The race detector needs a C compiler.
test-race:
	@go test -race -count=1 -timeout 110s $(UNIT)

# Programs that were written against the releases must still compile.
test-api:
	cd compat && go vet ./format1/...

test-cluster: programs
	$(E2E) -tags slow,cluster ./e2e -run TestCluster

# This calls the provider whose key is set, or the one that SKEP_MODEL names, and costs money.
test-live:
	$(E2E) -v -tags slow,live ./e2e -run TestLive

VERSION ?= $(shell git describe --tags --always)
TARGETS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
dist:
	rm -rf dist
	set -e; for target in $(TARGETS); do \
		name=skep-$(VERSION)-$$target; \
		CGO_ENABLED=0 GOOS=$${target%-*} GOARCH=$${target#*-} go build -trimpath -ldflags='-s -w' -o dist/$$name/skep ./cmd/skep; \
		cp -R LICENSE README.md CONTRIBUTING.md docs examples dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz > checksums.txt

# This machine's archive, and an install from a clone, must both run the demo outside the checkout.
test-dist:
	$(MAKE) dist TARGETS=$(shell go env GOOS)-$(shell go env GOARCH)
	cd dist && shasum -a 256 -c checksums.txt
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	tar -C $$scratch -xzf dist/*.tar.gz; git clone -q file://$(CURDIR) $$scratch/clone; cd $$scratch/clone; \
	../skep-*/skep demo; \
	CGO_ENABLED=0 GOBIN=$$scratch/bin go install -trimpath ./cmd/skep; ../bin/skep demo

# This writes docs/cli.md from the help texts.
docs:
	go test ./internal/ui/cli -run Reference -update

lint: $(LINT)
	$(LINT) run

$(LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
	mv bin/golangci-lint $@

bench:
	go test -tags slow -run '^$$' -bench . -skip 'OversizeItems|HundredThousand' -benchtime 1x -timeout 60m ./e2e
	go test -tags slow -run '^$$' -bench OversizeItems -benchtime 1x ./e2e

# This runs 100,000 items and 10,000. It takes about 50 minutes, 10 GB of disk and 4 GB of memory.
bench-large:
	go test -tags slow -run '^$$' -bench HundredThousand -benchtime 1x -timeout 180m ./e2e

SEED ?= 1
chaos:
	go test -count=1 -timeout 60m -v -tags slow ./e2e -run Chaos -chaos -seed $(SEED)

# "make test" runs the fuzzers' seeds. This looks for new ones.
FUZZTIME ?= 1m
fuzz:
	set -e; for target in internal/swarm/items:FuzzParse internal/wire/rule:FuzzRule internal/wire/rule:FuzzScript \
		schedules/recur:FuzzRule internal/model/provider:FuzzStream; do \
		go test -run '^$$' -fuzz "^$${target#*:}$$" -fuzztime $(FUZZTIME) ./$${target%:*}; \
	done

# Adds this build's histories and home to those that every later build must replay and open. Those already there must stay.
fixtures:
	test -n "$(NAME)"
	go test -count=1 -tags slow ./e2e -run 'Replays?$$|TestRecordingA' -record $(CURDIR)/workflows/testdata/$(NAME) \
		-fixture $(CURDIR)/e2e/testdata/homes/$(NAME).tar.gz -busy-fixture $(CURDIR)/e2e/testdata/busy-homes/$(NAME).tar.gz
