# SPDX-License-Identifier: GPL-2.0
# Makes one collection with the kernel's lib.mk. The Makefile runs this in the output folder.
#
# In a collection, *.c and *.sh are tests, helpers/*.c are programs that tests start, and lib/ holds
# what they share. The lib/ beside this file serves all collections.

TOP := $(dir $(firstword $(MAKEFILE_LIST)))
FOLDER := $(notdir $(OUTPUT))

sources = $(patsubst $(TOP)$(FOLDER)/%,%,$(wildcard $(TOP)$(FOLDER)/$(1)))

PROGRAMS := $(basename $(call sources,*.c) $(call sources,helpers/*.c))
SCRIPTS := $(basename $(call sources,*.sh))
SHARED := $(patsubst $(TOP)%,$(OBJ)/%.o,$(wildcard $(TOP)lib/*.[cS] $(TOP)$(FOLDER)/lib/*.[cS]))

TEST_GEN_PROGS := $(sort $(filter-out helpers/%,$(PROGRAMS)) $(SCRIPTS))
TEST_GEN_FILES := $(filter helpers/%,$(PROGRAMS)) $(call sources,lib/*.sh)
BUILT := $(addprefix $(OUTPUT)/,$(TEST_GEN_PROGS) $(TEST_GEN_FILES) settings)
OVERRIDE_TARGETS := 1

include ../lib.mk

WERROR ?= -Werror
override CFLAGS := -O2 -g -std=gnu11 -Wall -Wextra $(WERROR) -Wno-unused-parameter \
	-Wno-missing-field-initializers -D_GNU_SOURCE= -isystem $(selfdir) -I$(TOP) -I$(UAPI) \
	-fmacro-prefix-map=$(TOP)= -MMD -MP $(CFLAGS)
# A board needs no matching C library, and a decoder only the one file.
override LDFLAGS += -static

# A test that has left the tree must not run on.
all:
	@find $(OUTPUT) -type f $(BUILT:%=! -path %) -delete

$(PROGRAMS:%=$(OUTPUT)/%): $(OUTPUT)/%: $(OBJ)/$(FOLDER)/%.c.o $(SHARED)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -o $@ $^

$(OBJ)/%.o: $(TOP)% $(TOP)collection.mk
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

$(SCRIPTS:%=$(OUTPUT)/%): $(OUTPUT)/%: $(TOP)$(FOLDER)/%.sh
	install -D $< $@

$(OUTPUT)/lib/%.sh: $(TOP)$(FOLDER)/lib/%.sh
	install -D -m 644 $< $@

.SECONDARY:
-include $(wildcard $(OBJ)/*/*.d $(OBJ)/*/*/*.d)
