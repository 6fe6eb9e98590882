# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
BOARD := tools/testing/board

.PHONY: modules tool demo test test-all test-captures coverage bench lint setup board clean

modules:
	@test -e '$(KDIR)/Makefile' && grep -qs '^CONFIG_ARM64=y' '$(KDIR)/.config' || { \
		echo 'The modules need an arm64 kernel, and $(KDIR) is not one.'; \
		echo 'To try them on a virtual Arm board:  make demo'; \
		echo 'To build them for a real one:        make KDIR=... ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-'; \
		exit 1; } >&2
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules

tool:
	$(MAKE) -C tools/tracewell

setup:
	@$(BOARD)/setup

demo: setup
	@install -D -t build/demo $(BOARD)/demo $(BOARD)/demo-memory
	@cd build/demo && ../../$(BOARD)/run -- ./demo
	@cd build/demo && ../../$(BOARD)/run --board v9 --icount -- ./demo-memory

# Ahead of the tests, whose logs would hide the progress of these long builds.
board: setup
	@$(BOARD)/build qemu >/dev/null
	@$(BOARD)/build kernel distro >/dev/null
	@$(BOARD)/build kernel lean >/dev/null

test: board
	@tools/testing/run-tests $(BOARD)/tests/*.test

test-all: board
	@tools/testing/run-tests $(BOARD)/tests/*.test $(BOARD)/tests/*.slow

coverage: setup
	@$(BOARD)/build kernel kasan >/dev/null
	@rm -rf build/coverage
	@DURATION=$${DURATION:-60} tools/testing/run-tests \
		$$(grep -l run-kasan $(BOARD)/tests/*.test $(BOARD)/tests/*.slow)
	@$(BOARD)/coverage

test-captures:
	@$(MAKE) -s -C tools/tracewell test-captures \
		CAPTURES='$(abspath $(CAPTURES))' PROGRAMS='$(abspath $(PROGRAMS))'

bench: setup
	@set -e; for bench in tools/testing/bench/*; do [ ! -x "$$bench" ] || "$$bench"; done
	@$(MAKE) -s -C tools/tracewell bench

lint: setup
	@tools/testing/lint

clean:
	rm -rf build
	find drivers -name '*.o' -o -name '*.ko' -o -name '*.mod*' -o -name '.*.cmd' \
		-o -name modules.order | xargs rm -f Module.symvers modules.order .*.cmd .*.o
