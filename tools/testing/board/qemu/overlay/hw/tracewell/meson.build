# SPDX-License-Identifier: GPL-2.0-or-later
specific_ss.add(when: ['CONFIG_ARM_VIRT', 'TARGET_AARCH64'], if_true: files(
  'acpi.c',
  'boards.c',
  'control.c',
  'devices.c',
  'fdt.c',
  'graph.c',
  'high-ram.c',
  'idle-states.c',
  'machine.c',
  'ppi.c',
  'profilers.c',
  'scmi.c',
  'tree-copy.c',
  'tree-graph.c',
  'tree.c',
))
