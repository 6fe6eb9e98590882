# SPDX-License-Identifier: GPL-2.0
# ids --watch needs libbpf 1.0 and a clang that targets BPF. The tool builds without them too.

CLANG ?= clang
METER := $(OBJ)/live/bpf/meter.bpf.o
BPF_FLAGS := -target bpf -O2 -g -Wall -idirafter /usr/include/$(shell $(CC) -print-multiarch)
HAS_BPF := $(shell [ "$(BPF)" != 0 ] && $(PKG_CONFIG) --atleast-version=1.0 libbpf 2>/dev/null && \
	$(CLANG) $(BPF_FLAGS) -fsyntax-only live/bpf/meter.bpf.c 2>/dev/null && echo y)

ifeq ($(HAS_BPF),y)
SOURCES += live/bpf/meter.c
FLAGS += -DMETER_OBJECT='"$(METER)"'
# It needs libelf, so in a static link it comes first.
LIBS := -lbpf $(LIBS)
else
SOURCES += live/bpf/no-meter.c
endif

$(OBJ)/live/bpf/meter.o: $(METER)
$(METER): live/bpf/meter.bpf.c live/bpf/counts.h
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_FLAGS) -c -o $@ $<
