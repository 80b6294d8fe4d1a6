# Wheels, and checks for other CPUs and systems. All of it runs on Linux x86-64.

.PHONY: downloads wheel wheels test-wheel test-cpus test-arm cross

$(VENV)/zig-ready: | $(VENV)/ready
	$(BIN)/pip install --quiet --no-compile --group wheels
	touch $@

downloads: $(VENV)/zig-ready $(CUDA)/nvidia

# $(call cc,TARGET) is a C compiler for another system.
cc = $(CURDIR)/platforms/cc $(abspath $(BIN))/python $(1)

wheels: wheel-x86_64 wheel-aarch64
wheel: wheel-$(shell uname -m)

GOARCH_x86_64 := amd64
GOARCH_aarch64 := arm64

# A wheel is built from the sdist, which tests that too. The wheel for x86-64 carries the CUDA
# build.
wheel-x86_64: cuda
wheel-%: $(VENV)/zig-ready
	GOARCH=$(GOARCH_$*) CC="$(call cc,$*-linux-gnu.2.28)" PATH=$(abspath $(BIN)):$$PATH platforms/wheel $* $(CUDA_BUILD)

test-wheel: wheel
	VENV=$(VENV) PYTHON=$(PYTHON) .ci/test-wheel dist/*_x86_64.whl

# These runs show that no kernel uses an instruction that its CPU lacks. IvyBridge has AVX but no
# AVX2, Nehalem has no AVX, and Haswell has no AVX-512. The last three runs take fewer tests,
# because emulated vectors are slow.
EMULATED := $(VECTOR) GODEBUG=simd=+ RAPID_CHECKS=5 go test -vet=off -short -timeout 30m
FEWER := -run 'Example|Shared|Bad|Limits|Lone|NoRow|Stiff|ManyChunks|Table|DrawsFollow'
test-cpus:
	$(EMULATED) -exec "qemu-x86_64 -cpu IvyBridge" ./gocore/... ./internal/vmath
	for cpu in Nehalem Haswell,-fma Haswell; do \
		$(EMULATED) $(FEWER) -exec "qemu-x86_64 -cpu $$cpu" ./gocore/... || exit; \
	done

# test-arm needs qemu-user, and Debian's libc6-arm64-cross.
ARM_QEMU := qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu
test-arm: wheel-aarch64
	GOARCH=arm64 $(EMULATED) -exec "$(ARM_QEMU)" ./gocore/... ./internal/... ./capi/internal/...
	$(call cc,aarch64-linux-gnu.2.28) $(C_TEST) -o build/abi_test_arm
	$(ARM_QEMU) build/abi_test_arm build/wheel-aarch64/python/gophax/libgophax.so

# Vets and links the library for macOS. Go links libresolv there but calls none of it, so an empty
# archive will do. With -buildmode=exe, vet compiles the packages as the library does.
MAC := GOOS=darwin GOARCH=arm64
cross: $(VENV)/zig-ready
	$(VECTOR) $(MAC) go vet -buildmode=exe ./gocore/... ./internal/... ./capi/internal/...
	mkdir -p build/mac && printf '!<arch>\n' > build/mac/libresolv.a
	$(MAC) CC="$(call cc,aarch64-macos.13.0) -L$(abspath build/mac)" $(BIN)/python -c \
		"from hatch_build import *; build_library(ROOT / 'build/mac/libgophax.so')"
