# SPDX-License-Identifier: GPL-2.0
# Leaves in $(O)/selftests a folder that can be copied to any arm64 board. It is laid out as the
# kernel installs its own kselftests, with a collection for each of FOLDERS.
#
# LINUX is the kernel's source, as a tree or a tarball. It supplies kselftest.h, ktap_helpers.sh,
# lib.mk and the runner, and need not be of the kernel that runs.

# Not TARGETS, which the kernel's "make kselftest" passes down.
FOLDERS := coresight kvm robustness spe

ifeq ($(wildcard ../lib.mk),)
O ?= ../../../build
BUILD_DIR := $(abspath $(O))
LINUX ?= $(lastword $(shell ls -v /usr/src/linux-source-*.tar.* 2>/dev/null))
UAPI := ../../../include/uapi
else
# Grafted into a kernel tree, whose "make kselftest" calls this for every architecture.
BUILD_DIR := $(abspath $(or $(OUTPUT),.))
LINUX ?= ../../../..
UAPI := ../../../../drivers/hwtracing/tracewell/include/uapi
ifeq ($(filter aarch64 arm64,$(or $(ARCH),$(shell uname -m))),)
FOLDERS :=
endif
endif

OUT := $(BUILD_DIR)/selftests
OBJ := $(BUILD_DIR)/selftests-objects

KSELFTEST := kselftest.h lib.mk run_kselftest.sh kselftest/ktap_helpers.sh kselftest/prefix.pl \
	kselftest/runner.sh
SOURCED := $(addprefix $(OUT)/,$(wildcard lib/*.sh) lib/ktap_helpers.sh)

# lib.mk finds a collection's settings by the working directory, so each is made in its output.
in_folder = $(MAKE) --no-print-directory -C $(OUT)/$$folder -f $(CURDIR)/collection.mk \
	OUTPUT=$(OUT)/$$folder OBJ=$(OBJ) UAPI=$(abspath $(UAPI))
each_folder = set -e; for folder in $(FOLDERS); do $(in_folder) $(1); done

all: $(OUT)/lib.mk $(OUT)/run $(OUT)/report $(SOURCED) $(FOLDERS:%=$(OUT)/%/settings)
	+@$(call each_folder,all)
	+@($(call each_folder,-s COLLECTION=$$folder emit_tests)) >$(OUT)/kselftest-list.txt
	@find $(OUT)/lib -type f $(SOURCED:%=! -path %) -delete

run_tests: all
	+@$(call each_folder,run_tests)

install: all
	$(if $(INSTALL_PATH),,$(error Set INSTALL_PATH to use install))
	mkdir -p $(INSTALL_PATH)
	cp -R $(OUT)/. $(INSTALL_PATH)

emit_tests:
	@sed 's|^|$(COLLECTION)/|' $(OUT)/kselftest-list.txt

clean:
	rm -rf $(OUT) $(OBJ)

$(OUT)/lib.mk: $(wildcard $(KSELFTEST:%=$(LINUX)/tools/testing/selftests/%))
	@test -e '$(LINUX)' || { \
		echo "The kselftests need the source of Linux 6.12 or later, whichever kernel runs."; \
		echo "Install Debian's linux-source package, or give LINUX=TREE or LINUX=TARBALL."; \
		exit 1; } >&2
	@mkdir -p $(OUT)
	@if [ -d '$(LINUX)' ]; then \
		cd '$(LINUX)/tools/testing/selftests' && cp --parents $(KSELFTEST) $(OUT); \
	else \
		echo 'Taking the kselftest helpers from $(LINUX)' >&2; \
		tar -xmf '$(LINUX)' -C $(OUT) --no-same-owner --strip-components=4 \
			--wildcards $(KSELFTEST:%='*/tools/testing/selftests/%'); \
	fi || { echo "$(LINUX) is not the source of Linux 6.12 or later." >&2; exit 1; }

$(OUT)/lib/ktap_helpers.sh: $(OUT)/lib.mk
	install -D -m 644 $(OUT)/kselftest/ktap_helpers.sh $@

$(OUT)/lib/%.sh: lib/%.sh
	install -D -m 644 $< $@

$(OUT)/%/settings: %/settings
	install -D -m 644 $< $@

$(OUT)/run $(OUT)/report: $(OUT)/%: %.sh
	install -D $< $@

.DELETE_ON_ERROR:
.PHONY: all run_tests install emit_tests clean
