/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A CPU's Statistical Profiling Extension, after the chapter of that name in
 * the Arm Architecture Reference Manual for A-profile.
 *
 * Properties:
 *  "cpu"      the realized CPU, which gains the system registers
 *  "version"  ID_AA64DFR0_EL1.PMSVer, 1 to 3; 0 follows the CPU's type
 *  "fault-after"  makes one write fault, once this many bytes are written
 * GPIO output 0 is the buffer management interrupt.
 */

#ifndef HW_SPE_SPE_H
#define HW_SPE_SPE_H

#define TYPE_ARM_SPE "arm-spe"

#endif
