# SPDX-License-Identifier: GPL-2.0
"""The quick kselftests that make test runs on v9, for those who repeat them in another set-up."""

WITH_TRBE = """catch counts faults groups holes hotplug idle leaks levels modules pause privacy
refusals tracepoints waiting waits whole""".split()
WITH_SPE = "buffers encoding groups options rights sources survival".split()

ON_V9 = [f"coresight/{name}" for name in WITH_TRBE] + [f"spe/{name}" for name in WITH_SPE]
ROBUSTNESS = ["robustness/lifetimes", "robustness/limits"]
