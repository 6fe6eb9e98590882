// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "code.h"
#include "guest.h"
#include "lib/expect.h"

#define CORE(name) \
	(KVM_REG_ARM64 | KVM_REG_SIZE_U64 | KVM_REG_ARM_CORE | KVM_REG_ARM_CORE_REG(name))

#define SCTLR	   ARM64_SYS_REG(3, 0, 1, 0, 0)
#define TTBR0	   ARM64_SYS_REG(3, 0, 2, 0, 0)
#define TTBR1	   ARM64_SYS_REG(3, 0, 2, 0, 1)
#define TCR	   ARM64_SYS_REG(3, 0, 2, 0, 2)
#define MAIR	   ARM64_SYS_REG(3, 0, 10, 2, 0)
#define VBAR	   ARM64_SYS_REG(3, 0, 12, 0, 0)
#define CONTEXTIDR ARM64_SYS_REG(3, 0, 13, 0, 1)

#define SCTLR_MMU_AND_CACHES 0x30d01805
#define TCR_48_BITS_BY_4K    0xb5103510
#define MAIR_WRITE_BACK	     0xff
#define DESCRIPTOR_TABLE     0x003
#define DESCRIPTOR_PAGE	     0x703
#define DESCRIPTOR_FOR_EL0   0x040

#define LEVELS	    4
#define MEMORY_SIZE 0x10000 /* whole pages on any host */

typedef __u64 page_table[GUEST_PAGE / sizeof(__u64)];

/* From guest-physical address 0. */
struct memory {
	char code[GUEST_PAGE];
	page_table user[LEVELS], kernel[LEVELS];
};

/* All entries of a table are alike, so every virtual page is the code. */
static __u64 map_everywhere(struct memory *memory, page_table *tables, __u64 page)
{
	__u64 root = (char *)tables - (char *)memory;

	for (int level = 0; level < LEVELS; level++) {
		__u64 next = (root + (level + 1) * GUEST_PAGE) | DESCRIPTOR_TABLE;

		for (size_t i = 0; i < ARRAY_SIZE(*tables); i++)
			tables[level][i] = level == LEVELS - 1 ? page : next;
	}
	return root;
}

static void set_registers(const struct guest *guest, struct memory *memory)
{
	const __u64 values[][2] = {
		{ TTBR0,
		  map_everywhere(memory, memory->user, DESCRIPTOR_PAGE | DESCRIPTOR_FOR_EL0) },
		{ TTBR1, map_everywhere(memory, memory->kernel, DESCRIPTOR_PAGE) },
		{ TCR, TCR_48_BITS_BY_4K },
		{ MAIR, MAIR_WRITE_BACK },
		{ SCTLR, SCTLR_MMU_AND_CACHES },
		{ VBAR, guest->kernel_page },
		{ CONTEXTIDR, 1 }, /* which the host's init has too */
		{ CORE(regs.pstate), PSR_MODE_EL0t | PSR_I_BIT | PSR_F_BIT },
		{ CORE(regs.pc), guest->user_page },
		{ CORE(regs.regs[1]), guest->user_count },
		{ CORE(regs.regs[2]), guest->kernel_count },
		{ CORE(regs.regs[3]), guest->user_page },
		{ CORE(regs.regs[4]), 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		struct kvm_one_reg reg = { values[i][0], (__u64)&values[i][1] };

		expect(!ioctl(guest->vcpu, KVM_SET_ONE_REG, &reg));
	}
}

void guest_create(struct guest *guest)
{
	struct memory *memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct kvm_userspace_memory_region region = {
		.flags = KVM_MEM_READONLY,
		.memory_size = MEMORY_SIZE,
		.userspace_addr = (__u64)memory,
	};
	int kvm = open("/dev/kvm", O_RDWR);
	int vm = ioctl(kvm, KVM_CREATE_VM,
		       ioctl(kvm, KVM_CHECK_EXTENSION, KVM_CAP_ARM_VM_IPA_SIZE));
	struct kvm_vcpu_init target;

	expect(memory != MAP_FAILED && vm >= 0);
	memcpy(memory->code, guest_code, GUEST_PAGE);
	expect(!ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region));
	guest->vcpu = ioctl(vm, KVM_CREATE_VCPU, 0);
	expect(!ioctl(vm, KVM_ARM_PREFERRED_TARGET, &target));
	expect(!ioctl(guest->vcpu, KVM_ARM_VCPU_INIT, &target));
	set_registers(guest, memory);
	guest->run = mmap(NULL, sizeof(*guest->run), PROT_READ | PROT_WRITE, MAP_SHARED,
			  guest->vcpu, 0);
	expect(guest->run != MAP_FAILED);
}

void guest_run_one_loop(const struct guest *guest)
{
	expect(!TEMP_FAILURE_RETRY(ioctl(guest->vcpu, KVM_RUN, 0)));
	expect_eq(guest->run->exit_reason, KVM_EXIT_MMIO);
}

void guest_write_image(const struct guest *guest, const char *path)
{
	struct image {
		Elf64_Ehdr header;
		Elf64_Phdr segments[2];
		char code[GUEST_PAGE];
	};
	const Elf64_Phdr segment = {
		.p_type = PT_LOAD,
		.p_flags = PF_R | PF_X,
		.p_offset = offsetof(struct image, code),
		.p_filesz = GUEST_PAGE,
		.p_memsz = GUEST_PAGE,
	};
	struct image image = {
		.header = {
			.e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			.e_type = ET_EXEC,
			.e_machine = EM_AARCH64,
			.e_version = EV_CURRENT,
			.e_phoff = offsetof(struct image, segments),
			.e_ehsize = sizeof(Elf64_Ehdr),
			.e_phentsize = sizeof(Elf64_Phdr),
			.e_phnum = ARRAY_SIZE(image.segments),
		},
		.segments = { segment, segment },
	};
	int file = creat(path, 0644);

	image.segments[0].p_vaddr = guest->user_page;
	image.segments[1].p_vaddr = guest->kernel_page;
	memcpy(image.code, guest_code, GUEST_PAGE);
	expect_eq(write(file, &image, sizeof(image)), sizeof(image));
	expect(!close(file));
}
