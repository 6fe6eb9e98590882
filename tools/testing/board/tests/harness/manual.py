# SPDX-License-Identifier: GPL-2.0
"""Takes commands from the manual, so that tests run them as they are printed."""

import re

from .tools import CHECKOUT


def recipe(page: str, title: str) -> list[str]:
    text = (CHECKOUT / f"Documentation/user/{page}.rst").read_text()
    block = re.search(rf"^{title}\n=+\n\n::\n\n(.*?)\n\n", text, re.M | re.S)[1]
    return [line.strip() for line in block.split("\n")]
