# SPDX-License-Identifier: GPL-2.0
"""'tools/testing/lint docs' builds the manual, with the kernel's own kernel-doc tools."""

from pathlib import Path

project = "Tracewell"
highlight_language = "none"
html_show_copyright = False

extensions = ["kerneldoc"]
kerneldoc_srctree = str(Path(__file__).parents[1])

# The headers use the kernel's types, which this manual does not describe.
nitpick_ignore_regex = [("c:identifier", ".*"), ("c:type", "(?!tw_).*")]
