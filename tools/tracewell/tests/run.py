# SPDX-License-Identifier: GPL-2.0
"""Runs the tests that need no board. Words on the command line choose among them."""

import sys

import bare
import bias
import binaries
import bundles
import calls
import cases
import catch
import differential
import export
import fields
import files
import fuzz
import jit
import kernel
import large
import layers
import manual
import maps
import memory
import output
import peer
import rates
import recorders
import records
import sources
import sums
import viewers
from harness import tap, tests_of

MODULES = files, binaries, output, records, memory, maps, differential, export, kernel, peer, fuzz
TESTS = cases.tests() + [test for module in MODULES for test in tests_of(vars(module))]
TESTS += tests_of(vars(bias)) + tests_of(vars(layers)) + tests_of(vars(large))
TESTS += tests_of(vars(recorders)) + tests_of(vars(sums)) + tests_of(vars(manual))
ANSWERS = calls, sources, viewers, jit, bundles, catch, fields, rates, bare
TESTS += [test for module in ANSWERS for test in tests_of(vars(module))]
tap([test for test in TESTS if all(word in test[0] for word in sys.argv[1:])])
