# A thin front over CMakePresets.json. Each goal installs the packages that it needs.
#
#   make          build build/bin/sundog, and all else that is installed
#   make demo     solve a 3-D heat problem on 4 PEs, on the GPU if there is one
#   make test     build and run the tests; PRESET=asan or PRESET=tsan runs them under sanitizers
#   make bench    measure Sundog beside its installed peers, into docs/performance.md
#   make wheel    build a wheel for pip into build-wheel/dist, and try it
#   make lint     check formatting, and run clang-tidy and the script linters
#   make clean    remove the presets' build folders
#
# CMAKE_FLAGS goes to the configure step, as in `make CMAKE_FLAGS=-DSUNDOG_CUDA=OFF`.

PRESET ?= default
JOBS ?= $(shell nproc)

# The shell looks for Ninja, since it may have been installed one line earlier.
CONFIGURE = CMAKE_GENERATOR="$${CMAKE_GENERATOR:-$$(command -v ninja >/dev/null && echo Ninja)}" \
            cmake --preset $(PRESET) $(CMAKE_FLAGS)
BUILD = cmake --build --preset $(PRESET) --parallel $(JOBS)

.PHONY: all demo build-tests test bench wheel lint clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@$(CONFIGURE)
	@$(BUILD) --target sundog_all

demo:
	@scripts/install-packages build
	@$(CONFIGURE)
	@$(BUILD) --target demo

build-tests:
	@scripts/install-packages build test
	@$(CONFIGURE) -DSUNDOG_TESTS=ON
	@$(BUILD)

test: build-tests
	@ctest --preset $(PRESET)

bench: all
	@build/bin/sundog exec bench/compare --sundog build/bin/sundog --doc docs/performance.md $(SUITES)

wheel:
	@scripts/install-packages build python
	@scripts/build-wheel
	@scripts/test-wheel build-wheel/dist/*.whl

lint: override PRESET = lint
lint:
	@scripts/install-packages build test lint python
	@$(CONFIGURE)
	@$(BUILD)
	@JOBS=$(JOBS) scripts/lint build-lint

clean:
	rm -rf build build-asan build-lint build-tsan build-wheel
