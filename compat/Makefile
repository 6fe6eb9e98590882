# SPDX-License-Identifier: GPL-2.0
# Writes tracewell-features.h, in which TW_HAVE_X is 1 or 0 for each PROBE(X) of probes.c.

features := $(obj)/compat/tracewell-features.h
targets += compat/probes.out
clean-files += compat/tracewell-features.h

# With no warnings, the compiler names a line only for an error. The release is among the flags so
# that another kernel is asked afresh.
probe-flags = $(NOSTDINC_FLAGS) $(LINUXINCLUDE) -include $(srctree)/include/linux/compiler_types.h \
	$(filter-out -W%,$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS)) -DKBUILD_MODNAME='"$(KERNELRELEASE)"' \
	-w -fsyntax-only $(if $(CONFIG_CC_IS_CLANG),-ferror-limit=0)

quiet_cmd_probe = PROBE   $<
      cmd_probe = mkdir -p $(@D); $(CC) $(probe-flags) $< 2>&1 | awk -F '[:(,]' \
	'FILENAME != ARGV[2] { if ($$1 == ARGV[2]) failed[$$2]; next } \
	$$1 == "PROBE" { print "$(pound)define TW_HAVE_" $$2, !(FNR in failed) }' - $< >$@

$(obj)/compat/probes.out: $(tracewell)/compat/probes.c $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,probe)

# These are declared whether or not they are exported. A tree being built has no list of exports yet.
is-exported = $(if $(KBUILD_EXTMOD), grep -cw $(1) $(objtree)/Module.symvers, \
	grep -c 'EXPORT.*($(1))' $(srctree)/kernel/$(2))

filechk_features = cat $<; \
	echo "$(pound)define TW_HAVE_HW_ID $$($(call is-exported,perf_report_aux_output_id,events/core.c))"; \
	echo "$(pound)define TW_HAVE_TASK_WORK_ADD $$($(call is-exported,task_work_add,task_work.c))"

$(features): $(obj)/compat/probes.out FORCE
	$(call filechk,features)
