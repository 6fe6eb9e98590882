# SPDX-License-Identifier: GPL-2.0-or-later
specific_ss.add(when: ['CONFIG_ARM_VIRT', 'TARGET_AARCH64'], if_true: files(
  'acpi.c',
  'boards.c',
  'control.c',
  'fdt.c',
  'idle-states.c',
  'graph.c',
  'machine.c',
  'ppi.c',
  'profilers.c',
))
