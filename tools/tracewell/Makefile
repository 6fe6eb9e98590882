# SPDX-License-Identifier: GPL-2.0
# Builds $(O)/bin/tracewell. Documentation/developer/decoder.rst describes the other targets.
#   CROSS_COMPILE=aarch64-linux-gnu-  for another machine
#   STATIC=1                          as one file that needs no library
#   BPF=0                             without libbpf, and so without ids --watch
#   install [DESTDIR=] [PREFIX=]      with its manual page and bash completion

O ?= $(abspath ../../build)
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
ifneq ($(CROSS_COMPILE),)
CC := $(CROSS_COMPILE)gcc
PKG_CONFIG ?= PKG_CONFIG_LIBDIR=/usr/lib/$(TARGET)/pkgconfig:/usr/share/pkgconfig pkg-config
endif
PKG_CONFIG ?= pkg-config
TARGET := $(shell $(CC) -dumpmachine 2>/dev/null)
OBJ := $(O)/tool/$(TARGET)
TOOL := $(O)/bin/tracewell
BOARD := $(abspath ../testing/board)
TRACE := $(O)/bench/trace
CHECKED := $(O)/sanitized

FLAGS := -std=gnu11 -D_GNU_SOURCE -pthread -I. -Ilib -I../../include/uapi -Wall -Wextra -Wshadow \
	-Wmissing-prototypes -Wno-unused-parameter -Wno-missing-field-initializers
LIBS = -lopencsd_c_api -lopencsd -liberty -lm -ldl $(shell $(PKG_CONFIG) --libs \
	$(if $(LINK_STATIC),--static) libdw libelf libzstd zlib 2>/dev/null || echo -ldw -lelf -lzstd -lz)
# Each is HEADER:LIBRARY:PACKAGE.
NEEDS := opencsd/c_api/opencsd_c_api.h:opencsd:libopencsd-dev elfutils/libdw.h:dw:libdw-dev \
	gelf.h:elf:libelf-dev zstd.h:zstd:libzstd-dev libiberty/demangle.h:iberty:libiberty-dev \
	zlib.h:z:zlib1g-dev
ifeq ($(STATIC),1)
LINK_STATIC := -static
LIBS += -lstdc++ -lm
NEEDS += lzma.h:lzma:liblzma-dev bzlib.h:bz2:libbz2-dev
endif
FOREIGN := $(if $(filter aarch64%,$(notdir $(CROSS_COMPILE))),:arm64)
PACKAGES := $(OBJ)/.packages$(LINK_STATIC)

LIBRARY := $(wildcard lib/*.c lib/*/*.c)
LIVE := $(wildcard live/*.c live/catch/*.c live/doctor/*.c live/pack/*.c)
SOURCES := main.c $(wildcard cmd/*.c) $(LIVE) $(LIBRARY)
ifeq ($(STATIC),1)
SOURCES := $(filter-out lib/code/debuginfod.c,$(SOURCES)) $(wildcard static/*.c)
endif
PACKET_FUZZ := tests/packet-fuzz.c $(wildcard lib/packet/*.c)
PACKET_TEST := tests/packet-test.c $(PACKET_FUZZ)
SEAM_TEST := tests/seam-test.c live/pack/seam.c $(wildcard lib/packet/*.c)
FUZZ_SECONDS ?= 3600
PYTHON :=  PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests TRACEWELL=$(TOOL) python3

all: $(TOOL)

include live/bpf/build.mk

$(TOOL): $(SOURCES:%.c=$(OBJ)/%.o) $(O)/tool/.variant
$(OBJ)/bench/opencsd: $(OBJ)/bench/opencsd.o $(LIBRARY:%.c=$(OBJ)/%.o)
$(O)/bin/packet-test: $(PACKET_TEST:%.c=$(OBJ)/%.o)
$(O)/bin/seam-test: $(SEAM_TEST:%.c=$(OBJ)/%.o)
$(TOOL) $(OBJ)/bench/opencsd $(O)/bin/packet-test $(O)/bin/seam-test:
	@mkdir -p $(@D)
	@echo '  LD      $@'
	@$(CC) $(CFLAGS) $(LDFLAGS) $(LINK_STATIC) -pthread -o $@ $(filter %.o,$^) $(LIBS)

# Every variant has the same name, so a change of variant must link it again.
VARIANT = $(TARGET) $(LINK_STATIC) $(HAS_BPF)
$(O)/tool/.variant: FORCE | $(PACKAGES)
	@echo '$(VARIANT)' | cmp -s - $@ || echo '$(VARIANT)' >$@

$(OBJ)/%.o: %.c Makefile | $(PACKAGES)
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(PACKAGES):
	@mkdir -p $(@D)
	@command -v $(firstword $(CC)) >/dev/null || \
		lacks=' $(if $(FOREIGN),g++-aarch64-linux-gnu,gcc)'; \
	for need in $(NEEDS); do \
		set -- $$(echo $$need | tr : ' '); \
		echo 'int main(void) { return 0; }' | $(CC) $(CPPFLAGS) $(LDFLAGS) $(LINK_STATIC) \
			-include $$1 -xc - -l$$2 -o $@.try 2>/dev/null || lacks="$$lacks $$3$(FOREIGN)"; \
	done; \
	rm -f $@.try; \
	[ -z "$$lacks" ] || { echo "tracewell needs: apt-get install$$lacks" >&2; exit 1; }
	@touch $@

install: $(TOOL)
	install -D -m 755 $(TOOL) '$(DESTDIR)$(PREFIX)/bin/tracewell'
	install -D -m 644 tracewell.1 '$(DESTDIR)$(PREFIX)/share/man/man1/tracewell.1'
	install -D -m 644 tracewell.bash \
		'$(DESTDIR)$(PREFIX)/share/bash-completion/completions/tracewell'

# Every test runs under ASan and UBSan.
test:
	@$(MAKE) -s -j2 O=$(CHECKED) all $(CHECKED)/bin/packet-test $(CHECKED)/bin/seam-test \
		CFLAGS='-O1 -g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all' >&2
	@$(subst $(TOOL),$(CHECKED)/bin/tracewell,$(PYTHON)) tests/run.py

test-captures: $(TOOL)
	@$(if $(CAPTURES),,$(error name a folder of captures with CAPTURES=DIR))
	@$(PYTHON) tests/captures.py '$(CAPTURES)' $(if $(PROGRAMS),'$(PROGRAMS)')

fuzz:
	@mkdir -p $(O)/fuzz/corpus
	@$(CLANG) $(FLAGS) -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-o $(O)/fuzz/packets $(PACKET_FUZZ) -liberty
	@printf '\0\0\0\0\0\0\0\0\0\0\0\0\0\200\1\0' >$(O)/fuzz/corpus/sync
	cd $(O)/fuzz && ./packets -max_total_time=$(FUZZ_SECONDS) -max_len=10000 corpus

tidy:
	@printf '%s\n' $(SOURCES) bench/opencsd.c $(wildcard tests/*.c) | \
		xargs -P2 -I{} clang-tidy --quiet {} -- $(FLAGS)

# Run this outside the toolbox: it records on the board, and then measures in the toolbox.
bench: $(TRACE)/cache.tar $(TRACE)/fields.data | $(TRACE)/symfs
	@$(BOARD)/toolbox make -s -j2 O=$(O)/bench measure TRACE=$(TRACE) \
		$(if $(BENCH_ROUNDS),BENCH_ROUNDS=$(BENCH_ROUNDS))

# The debug files lie apart, so that only the figures that need them read them.
$(TRACE)/root: INCLUDE := cpp-14-aarch64-linux-gnu,python3.13-minimal
$(TRACE)/symfs: INCLUDE := python3.13-dbg,libc6-dbg
$(TRACE)/root $(TRACE)/symfs:
	@mkdir -p $@.draft
	@mmdebstrap --quiet --skip=check/qemu --variant=extract --architectures=arm64 \
		--include=$(INCLUDE) trixie $@.tar
	@tar -xf $@.tar -C $@.draft --no-same-owner --exclude=./dev
	@rm $@.tar && mv $@.draft $@

# With one CPU, no spinning on a lock pads the kernel's trace.
$(TRACE)/cache.tar: bench/record | $(TRACE)/root
	@install -D -t $(@D) $<
	@$(BOARD)/toolbox aarch64-linux-gnu-gcc -E -P /usr/share/doc/zlib1g-dev/examples/enough.c \
		>$(@D)/enough.i
	@cd $(@D) && $(BOARD)/run --kernel lean --cpus 1 -- ./record >&2

# Debian's main archive has no SQLite with debug information, so this one is built from its source.
FETCH_SQLITE := sed -i "1{p;s/^deb/deb-src/}" /etc/apt/sources.list; apt-get update; \
	apt-get source sqlite3; cd sqlite3-*/; ./configure; make sqlite3.c; \
	tar -cf /sqlite.tar sqlite3.[ch] test/speedtest1.c
$(TRACE)/sqlite.tar:
	@mkdir -p $(@D)
	@mmdebstrap --quiet --variant=apt --include=dpkg-dev,gcc,libc6-dev,make,tcl \
		--customize-hook='chroot "$$1" sh -ec '\''$(FETCH_SQLITE)'\'' >/dev/null' \
		--customize-hook='copy-out /sqlite.tar $(@D)' trixie /dev/null

$(TRACE)/speedtest1: $(TRACE)/sqlite.tar
	@cd $(@D) && tar -xf $< && $(BOARD)/toolbox aarch64-linux-gnu-gcc -O2 -g -I. -o $@ \
		sqlite3.c test/speedtest1.c

$(TRACE)/fields.data: bench/sample $(TRACE)/speedtest1 | $(TRACE)/symfs
	@install -t $(@D) $<
	@cd $(@D) && $(BOARD)/run --kernel lean --cpus 1 --board v9 -- ./sample >&2

measure: $(TOOL) $(OBJ)/bench/opencsd
	@$(PYTHON) bench/bench.py $(TRACE) $(OBJ)/bench/opencsd

-include $(patsubst %.c,$(OBJ)/%.d,$(SOURCES) $(PACKET_TEST) $(SEAM_TEST) bench/opencsd.c)

.PHONY: FORCE all install test test-captures fuzz tidy bench measure
