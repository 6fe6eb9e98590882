/* SPDX-License-Identifier: GPL-2.0 */
/* The part of compat.h that names CPUs and their registers. */
#ifndef _LINUX_TRACEWELL_COMPAT_ARM_H
#define _LINUX_TRACEWELL_COMPAT_ARM_H

#include <asm/barrier.h>
#include <asm/cpucaps.h>
#include <asm/cputype.h>
#include <asm/sysreg.h>
#include <linux/bitfield.h>
#include <linux/bits.h>
#include <tracewell-features.h>

#if TW_HAVE_MIDR_OF_THIS_CPU
#define this_cpu_in_midr_ranges is_midr_in_range_list
#else
#define this_cpu_in_midr_ranges(ranges) is_midr_in_range_list(read_cpuid_id(), ranges)
#endif

#ifndef MIDR_CORTEX_A77
#define MIDR_CORTEX_A77 MIDR_CPU_MODEL(ARM_CPU_IMP_ARM, 0xd0d)
#endif

#ifndef MIDR_NEOVERSE_V1
#define MIDR_NEOVERSE_V1 MIDR_CPU_MODEL(ARM_CPU_IMP_ARM, 0xd40)
#endif

#ifndef MIDR_CORTEX_X1
#define MIDR_CORTEX_X1 MIDR_CPU_MODEL(ARM_CPU_IMP_ARM, 0xd44)
#endif

#ifndef MIDR_CORTEX_A510
#define MIDR_CORTEX_A510 MIDR_CPU_MODEL(ARM_CPU_IMP_ARM, 0xd46)
#endif

#ifndef MIDR_CORTEX_A710
#define MIDR_CORTEX_A710 MIDR_CPU_MODEL(ARM_CPU_IMP_ARM, 0xd47)
#endif

#ifndef MIDR_CORTEX_X2
#define MIDR_CORTEX_X2 MIDR_CPU_MODEL(ARM_CPU_IMP_ARM, 0xd48)
#endif

#ifndef MIDR_NEOVERSE_N2
#define MIDR_NEOVERSE_N2 MIDR_CPU_MODEL(ARM_CPU_IMP_ARM, 0xd49)
#endif

#ifndef MIDR_CORTEX_A520
#define MIDR_CORTEX_A520 MIDR_CPU_MODEL(ARM_CPU_IMP_ARM, 0xd80)
#endif

#ifndef MIDR_CORTEX_X4
#define MIDR_CORTEX_X4 MIDR_CPU_MODEL(ARM_CPU_IMP_ARM, 0xd82)
#endif

#ifndef MIDR_MICROSOFT_AZURE_COBALT_100
#define MIDR_MICROSOFT_AZURE_COBALT_100 MIDR_CPU_MODEL(0x6d, 0xd49)
#endif

/* Some CPUs need the barrier twice (errata 2054223 and 2067961), which older kernels do not know. */
#ifndef ARM64_WORKAROUND_TSB_FLUSH_FAILURE
#undef tsb_csync
static __always_inline void tsb_csync(void)
{
	asm volatile("hint #18; hint #18" : : : "memory");
}
#endif

#ifndef SYS_FIELD_GET
#define SYS_FIELD_GET(reg, field, value) FIELD_GET(reg##_##field##_MASK, value)
#endif

#ifndef SYS_FIELD_PREP_ENUM
#define SYS_FIELD_PREP_ENUM(reg, field, value) \
	FIELD_PREP(reg##_##field##_MASK, reg##_##field##_##value)
#endif

#ifndef ID_AA64DFR0_EL1_PMSVer_MASK
#define ID_AA64DFR0_EL1_TraceVer_MASK	 GENMASK_ULL(7, 4)
#define ID_AA64DFR0_EL1_PMSVer_MASK	 GENMASK_ULL(35, 32)
#define ID_AA64DFR0_EL1_PMSVer_V1P2	 3
#define ID_AA64DFR0_EL1_TraceFilt_MASK	 GENMASK_ULL(43, 40)
#define ID_AA64DFR0_EL1_TraceBuffer_MASK GENMASK_ULL(47, 44)
#endif

#ifndef ID_AA64MMFR0_EL1_TGRAN4_MASK
#define ID_AA64MMFR0_EL1_TGRAN4_MASK GENMASK_ULL(31, 28)
#define ID_AA64MMFR0_EL1_TGRAN4_NI   0xf
#endif

#ifndef SYS_TRBLIMITR_EL1
#define SYS_TRBLIMITR_EL1 sys_reg(3, 0, 9, 11, 0)
#define SYS_TRBPTR_EL1	  sys_reg(3, 0, 9, 11, 1)
#define SYS_TRBBASER_EL1  sys_reg(3, 0, 9, 11, 2)
#define SYS_TRBSR_EL1	  sys_reg(3, 0, 9, 11, 3)
#define SYS_TRBTRG_EL1	  sys_reg(3, 0, 9, 11, 6)
#define SYS_TRBIDR_EL1	  sys_reg(3, 0, 9, 11, 7)
#endif

#ifndef SYS_PMSNEVFR_EL1
#define SYS_PMSNEVFR_EL1 sys_reg(3, 0, 9, 9, 1)
#endif

#ifndef SYS_PMSCR_EL12
#define SYS_PMSCR_EL12 sys_reg(3, 5, 9, 9, 0)
#endif

#ifndef SYS_PMSDSFR_EL1
#define SYS_PMSDSFR_EL1 sys_reg(3, 0, 9, 10, 4)
#endif

#ifndef PMSCR_EL1_E0SPE
#define PMBIDR_EL1_ALIGN		GENMASK_ULL(3, 0)
#define PMBIDR_EL1_P			BIT_ULL(4)
#define PMBLIMITR_EL1_E			BIT_ULL(0)
#define PMBLIMITR_EL1_FM		GENMASK_ULL(2, 1)
#define PMBLIMITR_EL1_FM_SHIFT		1
#define PMBLIMITR_EL1_FM_DISCARD	2ULL
#define PMBSR_EL1_BUF_BSC_MASK		GENMASK_ULL(5, 0)
#define PMBSR_EL1_BUF_BSC_FULL		1ULL
#define PMBSR_EL1_COLL			BIT_ULL(16)
#define PMBSR_EL1_S			BIT_ULL(17)
#define PMBSR_EL1_EA			BIT_ULL(18)
#define PMBSR_EL1_DL			BIT_ULL(19)
#define PMBSR_EL1_EC			GENMASK_ULL(31, 26)
#define PMBSR_EL1_EC_BUF		0ULL
#define PMSCR_EL1_E0SPE			BIT_ULL(0)
#define PMSCR_EL1_E1SPE			BIT_ULL(1)
#define PMSCR_EL1_CX			BIT_ULL(3)
#define PMSCR_EL1_PA			BIT_ULL(4)
#define PMSCR_EL1_TS			BIT_ULL(5)
#define PMSCR_EL1_PCT			GENMASK_ULL(7, 6)
#define PMSFCR_EL1_FE			BIT_ULL(0)
#define PMSFCR_EL1_FT			BIT_ULL(1)
#define PMSFCR_EL1_FL			BIT_ULL(2)
#define PMSFCR_EL1_FnE			BIT_ULL(3)
#define PMSFCR_EL1_B			BIT_ULL(16)
#define PMSFCR_EL1_LD			BIT_ULL(17)
#define PMSFCR_EL1_ST			BIT_ULL(18)
#define PMSIDR_EL1_FE			BIT_ULL(0)
#define PMSIDR_EL1_FT			BIT_ULL(1)
#define PMSIDR_EL1_FL			BIT_ULL(2)
#define PMSIDR_EL1_ARCHINST		BIT_ULL(3)
#define PMSIDR_EL1_ERND			BIT_ULL(5)
#define PMSIDR_EL1_FnE			BIT_ULL(6)
#define PMSIDR_EL1_INTERVAL		GENMASK_ULL(11, 8)
#define PMSIDR_EL1_MAXSIZE		GENMASK_ULL(15, 12)
#define PMSIDR_EL1_COUNTSIZE		GENMASK_ULL(19, 16)
#define PMSIDR_EL1_COUNTSIZE_16_BIT_SAT 3ULL
#define PMSIRR_EL1_RND			BIT_ULL(0)
#define PMSIRR_EL1_INTERVAL_MASK	GENMASK_ULL(31, 8)
#define PMSLATFR_EL1_MINLAT		GENMASK_ULL(15, 0)
#endif

#ifndef TRBLIMITR_EL1_E
#define TRBIDR_EL1_Align_MASK GENMASK_ULL(3, 0)
#define TRBIDR_EL1_P	      BIT_ULL(4)
#define TRBLIMITR_EL1_E	      BIT_ULL(0)
#define TRBLIMITR_EL1_FM_MASK GENMASK_ULL(2, 1)
#define TRBLIMITR_EL1_FM_FILL 0ULL
#define TRBLIMITR_EL1_FM_CBUF 3ULL
#define TRBLIMITR_EL1_TM_MASK GENMASK_ULL(4, 3)
#define TRBLIMITR_EL1_TM_IRQ  1ULL
#define TRBLIMITR_EL1_TM_IGNR 3ULL
#define TRBSR_EL1_S	      BIT_ULL(17)
#define TRBSR_EL1_EA	      BIT_ULL(18)
#define TRBSR_EL1_WRAP	      BIT_ULL(20)
#define TRBSR_EL1_TRG	      BIT_ULL(21)
#define TRBSR_EL1_IRQ	      BIT_ULL(22)
#define TRBSR_EL1_EC_MASK     GENMASK_ULL(31, 26)
#endif

#endif
