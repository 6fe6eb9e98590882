# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for tracewell. The commands and options come from its own --help.

_tracewell() {
	local tool=${1/#\~\//$HOME/} word=$2 before=$3 command=${COMP_WORDS[1]} choices sink listed=''

	# Bash splits --view=latency at the sign.
	[[ ${COMP_WORDS[COMP_CWORD]} == = ]] && word=
	[[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
	COMPREPLY=()

	if ((COMP_CWORD == 1)); then
		choices="--help --version $("$tool" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\) .*/\1/p')"
	else
		case $before in
		-i | --input | -o | --output | -k | --vmlinux | --guestvmlinux | --data-source | --program | --binary | -d | --dsos)
			compopt -o default 2>/dev/null
			return
			;;
		--symfs | --buildid-dir)
			compopt -o dirnames 2>/dev/null
			return
			;;
		-C | --cpu | -p | --pid | -m | --mmap-size | --longer-than | --tid | --comms | --function | --registers | --wrapped-at | --time | -j | --jobs | -n | --interval | -c | --count) return ;;
		-s | --sort)
			choices='symbol dso comm tgid thread pid cpu line address'
			listed=${word%"${word##*,}"}
			;;
		--clock) choices='perf monotonic realtime' ;;
		--view) choices='calls last field cacheline address latency' ;;
		--order) choices='count latency l1_miss llc_miss tlb_walk mispredict' ;;
		--event)
			choices=$("$tool" samples --event '?' 2>&1 | sed -n 's/,//g; s/.* takes \(.*\) not .*/\1/p')
			listed=${word%"${word##*,}"}
			;;
		--format) choices='autofdo llvm bolt folded chrome callgrind pprof lcov' ;;
		*)
			if [[ $command == pack && $word != -* ]]; then
				for sink in /sys/bus/coresight/devices/*/capture_ids; do
					[[ -e $sink ]] && sink=${sink%/*} && choices+=" ${sink##*/}"
				done
			else
				choices=$("$tool" "$command" --help 2>/dev/null |
					sed -n 's/^  \(-., \|    \)\(--[a-z-]\+\).*/\2/p')
			fi
			;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$choices" -- "${word#"$listed"}")
}

complete -F _tracewell tracewell
