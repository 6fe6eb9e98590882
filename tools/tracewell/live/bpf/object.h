/* SPDX-License-Identifier: GPL-2.0 */
/* The compiled meter.bpf.c, so that the tool stays one file. */
#ifndef TRACEWELL_BPF_OBJECT_H
#define TRACEWELL_BPF_OBJECT_H

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"meter_object: .incbin \"" METER_OBJECT "\"\n"
	"meter_object_end:\n"
	".popsection");

extern const char meter_object[] __attribute__((__visibility__("hidden")));
extern const char meter_object_end[] __attribute__((__visibility__("hidden")));

#endif
