# `make` builds into build/, `make test` runs the tests, `make install PREFIX=...` installs.
# CMAKE_FLAGS reach CMake when build/ is first made, as in CMAKE_FLAGS=-DWEIR_DEV=ON, and again in
# `make configure`, which also finds the packages that have been installed since.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
# A build keeps the generator that it was made with.
GENERATOR := $(if $(wildcard $(BUILD)/CMakeCache.txt),,$(if $(shell command -v ninja),-G Ninja))

.PHONY: all configure test bench install package clean

all: $(BUILD)/CTestTestfile.cmake
	+cmake --build $(BUILD) -j $(JOBS)

configure $(BUILD)/CTestTestfile.cmake:
	cmake -B $(BUILD) $(GENERATOR) $(CMAKE_FLAGS)

test: configure
	+cmake --build $(BUILD) -j $(JOBS) --target all tests
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure

bench: all
	bench/all $(BUILD)

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

package: all
	cd $(BUILD) && cpack

clean:
	rm -rf $(BUILD)
