# SPDX-License-Identifier: GPL-2.0

# What $(src) is relative to depends on the kernel.
tracewell := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))

ifeq ($(shell expr $(VERSION) \* 1000 + $(PATCHLEVEL) \< 5010),1)
$(error Tracewell needs Linux 5.10 or later, and this is $(VERSION).$(PATCHLEVEL))
endif

# "make clean" reads this too, with no configuration.
ifneq ($(CONFIG_CC_VERSION_TEXT),)
ifneq ($(KBUILD_EXTMOD),)
$(foreach option,ARM64 OF PERF_EVENTS ARM_AMBA,$(if $(CONFIG_$(option)),, \
	$(error Tracewell needs a kernel with CONFIG_$(option))))

# Everything is a module, unless the command line says CONFIG_...=n.
CONFIG_TRACEWELL_KUNIT_TEST ?= \
	$(if $(and $(CONFIG_KUNIT),$(wildcard $(srctree)/include/kunit/device.h)),m,n)
$(foreach option,$(shell sed -n 's/^config //p' $(tracewell)/Kconfig), \
	$(eval export CONFIG_$(option) ?= m))
endif
endif

subdir-ccflags-y += -I$(tracewell)/include -I$(tracewell)/include/uapi
subdir-ccflags-y += -I$(obj)/compat -idirafter $(tracewell)/compat/include
subdir-asflags-y += -idirafter $(tracewell)/compat/include

# Older kernels are written in C89, with all declarations first.
subdir-ccflags-y += -std=gnu11 -Wno-declaration-after-statement

# In a kernel tree, the drivers lie beside this file.
tracewell-drivers := $(if $(wildcard $(tracewell)/drivers),drivers/hwtracing/)
obj-$(CONFIG_TRACEWELL_COMMON) += $(tracewell-drivers)common/
obj-$(CONFIG_TRACEWELL_CORESIGHT) += $(tracewell-drivers)coresight/
obj-$(CONFIG_TRACEWELL_SPE) += $(tracewell-drivers)spe/

include $(tracewell)/compat/Makefile
$(addprefix $(obj)/,$(patsubst %/,%,$(filter %/,$(obj-y) $(obj-m)))): $(features)
