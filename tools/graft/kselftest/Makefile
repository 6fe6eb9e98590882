# SPDX-License-Identifier: GPL-2.0
# Puts the tests of src/ under the kernel's "make kselftest". They trace only on arm64.

ARCH ?= $(shell uname -m)
ifneq ($(filter $(ARCH),aarch64 arm64),)
TEST_PROGS := tracewell.sh
TEST_GEN_FILES := selftests
endif
EXTRA_CLEAN = $(OUTPUT)/selftests-objects

include ../lib.mk

$(OUTPUT)/selftests: FORCE
	$(MAKE) -C src O=$(OUTPUT) CC='$(CC)' \
		UAPI=$(abspath $(top_srcdir))/drivers/hwtracing/tracewell/include/uapi

FORCE:
