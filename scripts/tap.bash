# shellcheck shell=bash

# count_tap FILE: prints how many of its tests passed, failed and were skipped.
count_tap() {
	awk '/^ok .*# (skip|SKIP)|^not ok .*# SKIP/ { skips++; next } /^ok / { ok++ } /^not ok / { bad++ }
		END { print ok + 0, bad + 0, skips + 0 }' "$1"
}
