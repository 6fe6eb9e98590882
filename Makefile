# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
BOARD := tools/testing/board

RELEASE = $(shell cut -d'"' -f2 '$(KDIR)/include/generated/utsrelease.h')
MODULE_FOLDER := updates/tracewell
SETTINGS := modprobe.d/tracewell.conf modules-load.d/tracewell.conf
DEPMOD = $(if $(DESTDIR),true,depmod '$(RELEASE)')
PREFIX ?= /usr/local
SUDO ?= $(if $(filter 0,$(shell id -u)),,sudo)
ROOT = $(if $(DESTDIR),$(shell realpath -m '$(DESTDIR)'))

.PHONY: modules tool install modules_install uninstall deb report
.PHONY: demo test test-all test-kasan test-captures coverage bench lint setup board clean

modules:
	@test -e '$(KDIR)/Makefile' && grep -qs '^CONFIG_ARM64=y' '$(KDIR)/.config' || { \
		echo 'The modules need an arm64 kernel, and $(KDIR) is not one.'; \
		echo 'To try them on a virtual Arm board:  make demo'; \
		echo 'To build them for a real one:        make KDIR=... ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-'; \
		exit 1; } >&2
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules

tool:
	$(MAKE) -C tools/tracewell

install: modules_install
	$(MAKE) -C tools/tracewell install DESTDIR='$(ROOT)' PREFIX='$(PREFIX)'

# The kernel's own depmod step does nothing with a package of headers, which has no System.map.
modules_install: modules
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' INSTALL_MOD_PATH='$(ROOT)' \
		INSTALL_MOD_DIR=$(MODULE_FOLDER) DEPMOD=true modules_install
	set -e; for file in $(SETTINGS); do install -D -m 644 tools/$$file '$(DESTDIR)'/etc/$$file; done
	$(DEPMOD)

uninstall:
	rm -rf '$(DESTDIR)'/lib/modules/*/$(MODULE_FOLDER)
	rm -f $(SETTINGS:%='$(DESTDIR)'/etc/%) $(addprefix '$(DESTDIR)$(PREFIX)'/,bin/tracewell \
		share/man/man1/tracewell.1 share/bash-completion/completions/tracewell)
	$(DEPMOD)

# dpkg writes beside the source folder, so it gets a copy, without what "make" has left here.
deb:
	rm -rf build/deb
	mkdir -p build/deb/tracewell
	tar -c --exclude-from=.gitignore \
		Documentation Kbuild Kconfig compat debian dkms.conf drivers include \
		tools/modprobe.d tools/modules-load.d tools/tracewell | tar -x -C build/deb/tracewell
	cd build/deb/tracewell && MAKEFLAGS= dpkg-buildpackage -b --no-sign $(DEB_ARCH:%=-a%)
	@ls build/deb/*.deb

# For any compiler and headers that a machine may have. sudo would drop the PATH that leads to perf.
report:
	@$(CC) -dumpmachine | grep -q ^aarch64 || { \
		echo 'This needs an arm64 machine with gcc; see Documentation/user/first-run.rst.' >&2; exit 1; }
	@command -v tracewell >/dev/null || $(MAKE) -s tool
	@$(MAKE) -s -C tools/testing/selftests O='$(CURDIR)/build/report' FOLDERS='coresight spe' WERROR= \
		$(if $(LINUX),LINUX='$(abspath $(wildcard $(LINUX)))')
	@$(SUDO) env PATH="$$PATH:$(CURDIR)/build/bin:/usr/sbin" \
		TRACEWELL_VERSION="$$(git describe --always --dirty 2>/dev/null)" build/report/selftests/report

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

test-kasan: setup
	@$(BOARD)/build qemu >/dev/null
	@$(BOARD)/build kernel kasan >/dev/null
	@tools/testing/run-tests $(BOARD)/tests/*.kasan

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
	rm -rf build compat/probes.out compat/.*.cmd compat/tracewell-features.h
	find drivers -name '*.o' -o -name '*.ko' -o -name '*.mod*' -o -name '.*.cmd' \
		-o -name modules.order | xargs rm -f Module.symvers modules.order .*.cmd .*.o
