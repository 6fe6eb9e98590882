# SPDX-License-Identifier: GPL-2.0
"""Builds and boots the virtual board; see Documentation/developer/testing.rst."""
