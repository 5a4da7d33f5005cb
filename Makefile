PREFIX ?= /usr/local
C_WARNINGS := -Wall -Wextra -Wpedantic -Werror
CROSS_TOOLS := arm-none-eabi-gcc libnewlib-arm-none-eabi riscv64-unknown-elf-gcc
export PATH := $(CURDIR)/build/tools/bin:$(PATH)

.NOTPARALLEL:
.PHONY: libraries demo demo-fleet install dist test lint test-rust test-c test-go test-fleet test-manual loom loom-bugs loom-orderings mutants fuzz firmware bench header generate clean

libraries: ## build/lib/libpawl.a and libpawl.so
	@scripts/need cargo cc objcopy
	scripts/libraries

demo: build/throttle ## Limit real traffic from C, and from Go on each transport
	@scripts/need go
	build/throttle
	go -C bindings/go run ./examples/demo
	go -C bindings/go run -tags pawl_cgo ./examples/demo

demo-fleet: ## Several servers behind one limit, on a Redis of their own
	@scripts/need go redis-server
	bindings/go/redislimit/examples/run

install: libraries ## The headers, both libraries and pawl.pc, under PREFIX
	scripts/install "$(PREFIX)" "$(DESTDIR)"

dist: ## An archive for this machine and for each chip, in build/dist
	@scripts/need cargo cc readelf jq
	scripts/dist

test: lint test-rust test-c test-go test-fleet test-manual loom firmware demo demo-fleet ## Every quick check

lint: libraries
	@scripts/need go rustfmt clippy staticcheck shellcheck
	scripts/lint

test-rust:
	@scripts/need cargo cc
	cargo test --locked --workspace --features pawl-core/std

test-c: libraries
	@scripts/need pkg-config go gcc g++ clang curl cmake jq git readelf $(CROSS_TOOLS) libclang-rt-dev
	scripts/test-c
	tests/install/run
	tests/shared/run

test-go:
	@scripts/need go cc git python3 pip readelf wrk curl aarch64-linux-gnu-gcc qemu-aarch64
	scripts/go-objects --check
	go test -C scripts/abigen
	scripts/test-go
	go test -C tests/go-peers ./...
	tests/http/run
	tests/go-install/run
	tests/go-install/platforms

test-fleet: libraries
	@scripts/need go cc pkg-config libhiredis-dev redis-server valkey-server
	go test -C bindings/go/redislimit -count=1 ./...
	go test -C bindings/go/redislimit -count=1 -tags pawl_cgo -race .
	tests/fleet/run

test-manual: libraries
	@scripts/need cargo rustfmt clippy go cc pkg-config cmake
	tests/manual/run

loom: ## Model-check the lock-free protocols
	@scripts/need cargo cc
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

firmware: ## Build for every chip, and run on emulated boards
	@scripts/need cargo cc readelf $(CROSS_TOOLS) qemu-system-arm qemu-system-riscv32
	scripts/firmware-archives
	tests/firmware/run
	bindings/firmware/examples/run
	scripts/firmware-figures m4

bench: libraries ## Time pawl beside its peers; ONLY=regex picks rows
	@scripts/need go redis-server
	scripts/bench '$(ONLY)'

header: ## Remake include/pawl.h
	PAWL_WRITE_HEADER=1 cargo test --quiet -p pawl-ffi --test header

generate: header ## Remake everything that is generated and committed
	scripts/go-objects

build/%: bindings/c/examples/%.c libraries
	$(CC) -std=c99 -O2 $(C_WARNINGS) -Iinclude $< build/lib/libpawl.a -o $@

clean:
	rm -rf build target
