// SPDX-License-Identifier: GPL-2.0
// Calls the optimised code of known() exactly 30,000 times.
require("v8").setFlagsFromString("--allow-natives-syntax");

function known(number) {
	return (number * 7) ^ (number >> 3);
}

function drive(calls) {
	let sum = 0;
	for (let i = 0; i < calls; i++) sum = (sum + known(i)) & 0xffff;
	return sum;
}

eval("%NeverOptimizeFunction(drive); %PrepareFunctionForOptimization(known)");
drive(10);
eval("%OptimizeFunctionOnNextCall(known)");
drive(30000);
