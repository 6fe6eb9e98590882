# SPDX-License-Identifier: GPL-2.0
project = "Tracewell"
highlight_language = "none"
html_show_copyright = False
