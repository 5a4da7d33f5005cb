PREFIX ?= /usr/local
C_WARNINGS := -Wall -Wextra -Wpedantic -Werror
export PATH := $(CURDIR)/build/tools/bin:$(PATH)

# `make test` keeps to one chip of each family, and to some of Go's builds and ports. Empty values mean all.
CHIPS := m0 m4 rv32imc
QUICK := --quick

# The groups of `make test`. scripts/groups says why those that read the real clock are kept apart.
TIMED_GROUPS := test-rust test-optimised test-go test-fleet test-c demo demo-fleet test-released
OTHER_GROUPS := loom firmware lint-rust lint-go test-install test-manual test-abigen lint-text

# What each group needs. `make test` installs it all before any group starts.
CROSS_TOOLS := arm-none-eabi-gcc libnewlib-arm-none-eabi riscv64-unknown-elf-gcc
ARM64_TOOLS := aarch64-linux-gnu-gcc qemu-aarch64
needs.lint-text := cargo rustfmt go git shellcheck
needs.lint-rust := cargo cc clippy rust-src
needs.lint-go := go cc git staticcheck
needs.test-rust := cargo cc
needs.test-optimised := cargo cc
needs.test-c := cargo go gcc g++ clang-22 curl $(CROSS_TOOLS) libclang-rt-22-dev
needs.test-go = go cc wrk $(ARM64_TOOLS) $(if $(QUICK),,qemu-arm qemu-s390x node wine)
needs.test-abigen := cargo go cc readelf $(ARM64_TOOLS)
needs.test-fleet := go cc pkg-config libhiredis-dev redis-server valkey-server
needs.test-install := cargo rust-src go cc pkg-config cmake jq git readelf $(CROSS_TOOLS) $(ARM64_TOOLS) python3 pip zig
needs.test-manual := cargo rustfmt clippy go cc pkg-config cmake
needs.test-released := cargo rust-src go cc curl cmake pkg-config libhiredis-dev redis-server $(CROSS_TOOLS) qemu-system-arm
needs.firmware := cargo rust-src cc readelf $(CROSS_TOOLS) qemu-system-arm qemu-system-riscv32
needs.loom := cargo cc
needs.demo := go
needs.demo-fleet := go redis-server
NEED = @scripts/need $(needs.$@)

.NOTPARALLEL:
.PHONY: libraries install dist check check-lint check-go test test-full tools lint $(TIMED_GROUPS) $(OTHER_GROUPS) \
	loom-bugs loom-orderings mutants fuzz bench header generate clean

libraries: ## build/lib/libpawl.a and libpawl.so
	@scripts/need cargo cc objcopy
	scripts/libraries

demo: build/throttle ## Limit real traffic from C, and from Go on each transport
	$(NEED)
	build/throttle
	go -C bindings/go run ./examples/demo
	go -C bindings/go run -tags pawl_cgo ./examples/demo
	CGO_ENABLED=0 go -C bindings/go run -tags purego ./examples/demo

demo-fleet: ## Several servers behind one limit, on a Redis of their own
	$(NEED)
	bindings/go/redislimit/examples/run

install: libraries ## The headers, both libraries and pawl.pc, under PREFIX
	scripts/install "$(PREFIX)" "$(DESTDIR)"

dist: ## An archive for this machine and for each chip, in build/dist
	@scripts/need cargo cc readelf jq
	scripts/dist

check: ## The quick loop: format, clippy, and the Rust and Go tests
	@scripts/need cargo rustfmt clippy go cc git
	@scripts/groups 'test-rust check-go' check-lint

test: tools libraries ## Every kind of check
	@scripts/groups '$(TIMED_GROUPS)' '$(OTHER_GROUPS)'

test-full: ## The same on every chip, port and Go build, and then the planted bugs
	$(MAKE) test CHIPS= QUICK=
	$(MAKE) --keep-going loom-bugs loom-orderings

tools: ## Install what `make test` needs
	@scripts/need $(sort $(foreach group,$(TIMED_GROUPS) $(OTHER_GROUPS),$(needs.$(group))))
	cargo fetch --quiet --locked --target "$$(rustc --print host-tuple)"

check-lint:
	scripts/check-format
	cargo clippy --quiet --locked --workspace --all-targets --features pawl-ffi/posix -- -D warnings

check-go:
	scripts/go-objects --host
	CGO_ENABLED=0 go test -C bindings/go -vet=off ./...

lint: lint-text lint-rust lint-go ## Every linter, on all code. C is built with warnings as errors.

lint-text:
	$(NEED)
	scripts/check-format
	scripts/lint-shell

lint-rust lint-go:
	$(NEED)
	scripts/$@

test-rust:
	$(NEED)
	cargo test --quiet --locked --workspace --features pawl-ffi/posix

test-optimised:
	$(NEED)
	cargo test --quiet --locked --release -p pawl-tests --test races $(if $(QUICK),,--test suite -- --include-ignored)

test-c: libraries
	$(NEED)
	scripts/test-c
	tests/shared/run

test-go:
	$(NEED)
	scripts/go-objects --check
	scripts/test-go $(QUICK)
	go test -C tests/go-peers -vet=off ./...
	tests/http/run

test-abigen:
	$(NEED)
	go test -C scripts/abigen -vet=off

test-fleet: libraries
	$(NEED)
	go test -C bindings/go/redislimit -vet=off -count=1 ./...
	go test -C bindings/go/redislimit -vet=off -count=1 -tags pawl_cgo -race .
	tests/fleet/run

test-install: libraries ## Get pawl in each way that a user can
	$(NEED)
	tests/install/run
	tests/go-install/run
	tests/go-install/platforms $(QUICK)
	tests/go-install/releases $(QUICK)
	$(if $(QUICK),@echo 'left to make test-full: plugins; shared libraries; the other ports',tests/go-install/libraries)
	tests/go-install/ports $(if $(QUICK),windows/arm64)

test-manual: libraries
	$(NEED)
	tests/manual/run

test-released: libraries ## The programs and the stored state of the last release
	$(NEED)
	tests/released/run

firmware: ## Build for CHIPS, run on emulated boards, and weigh the images
	$(NEED)
	@echo 'Chips: $(if $(CHIPS),$(CHIPS); the others are left to make test-full,all)'
	scripts/firmware-archives $(CHIPS)
	tests/firmware/run $(CHIPS)
	bindings/firmware/examples/run $(CHIPS)
	scripts/firmware-figures $(CHIPS)

loom: ## Model-check the lock-free protocols
	$(NEED)
	scripts/loom

loom-bugs: ## Plant a bug under each model, and see it fail
	scripts/loom-bugs

loom-orderings: ## Weaken each memory ordering, and see a model fail
	scripts/loom-orderings

mutants: ## Plant every bug that cargo-mutants can make, and see a test fail
	@scripts/need cargo cc cargo-mutants
	scripts/mutants

fuzz: ## Fuzz the C ABI on new seeds
	scripts/fuzz

bench: ## Time pawl beside its peers; ONLY=regex picks rows
	@scripts/need cargo cc objcopy go redis-server
	scripts/bench '$(ONLY)'

header: ## Remake include/pawl.h and include/pawl_posix.h
	PAWL_WRITE_HEADER=1 cargo test --quiet -p pawl-ffi --test header

generate: header ## Remake everything that is generated and committed
	scripts/go-objects

build/%: bindings/c/examples/%.c libraries
	$(CC) -std=c23 -O2 $(C_WARNINGS) -Iinclude $< build/lib/libpawl.a -o $@

clean:
	rm -rf build target
