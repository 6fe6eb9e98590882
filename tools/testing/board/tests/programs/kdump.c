// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: kdump ADDRESS. Gives kdump a stand-in for its kernel, at that physical address. It overwrites its
 * own first word with PSCI's SYSTEM_RESET, to show that it has run, and makes that call.
 */
#include <err.h>
#include <linux/kexec.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* mov w0, 0x84000000; add w0, w0, 9; adr x1, stand_in; str w0, [x1]; smc 0 */
static const unsigned int stand_in[] = { 0x52b08000, 0x11002400, 0x10ffffc1, 0xb9000020,
					 0xd4000003 };

int main(int argc, char **argv)
{
	unsigned long address = strtoul(argv[argc - 1], NULL, 16);
	struct kexec_segment segment = { stand_in, sizeof(stand_in), (void *)address,
					 getpagesize() };

	if (syscall(SYS_kexec_load, address, 1, &segment, KEXEC_ON_CRASH))
		err(1, "kexec_load");
	return 0;
}
