#!/usr/bin/env bats
# The manual's examples work, and print what their comments say.

load helpers

# Runs each line of the page's sh blocks that use $Y or the client.
run_examples() {
	local line printed ran=0
	while IFS= read -r line; do
		printed=$(Y=$Y bash -e -c "$line" 2>"$T/stderr") || fail "$line: $(<"$T/stderr")"
		[[ $line != *'  # '* ]] || equal "$printed" "${line##*  # }"
		ran=$((ran + 1))
	done < <(awk '/^```/ { inside = $0 == "```sh"; next } inside && /\$Y|^cpuyard /' "$BATS_TEST_DIRNAME/../../$1")
	((ran > 5))
}

@test "docs/placement.md" {
	start_simulated
	run_examples docs/placement.md
}

@test "docs/queues.md" {
	start_simulated
	run_examples docs/queues.md
}
