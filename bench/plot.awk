# Draws p99 against the CPU that batch got, as SVG.
# Each line is a set-up: name, label, batch CPUs, and the median, lowest and highest p99 in µs.

function x(used) { return LEFT + used / 2 * (RIGHT - LEFT) }
function y(usec) { return BOTTOM - log(usec / low) / log(high / low) * (BOTTOM - TOP) }
function duration(usec) { return usec < 1000 ? sprintf("%.0f µs", usec) : sprintf("%.3g ms", usec / 1000) }

function line(x1, y1, x2, y2, colour, width) {
	printf "<line x1='%.1f' y1='%.1f' x2='%.1f' y2='%.1f' stroke='%s' stroke-width='%s'/>\n",
	       x1, y1, x2, y2, colour, width
}

function text(at_x, at_y, anchor, colour, words) {
	printf "<text x='%.1f' y='%.1f' text-anchor='%s' fill='%s'>%s</text>\n",
	       at_x, at_y, anchor, colour, words
}

function draw_axes(    decade, usec, tick, i, steps) {
	split("1 2 5", steps, " ")
	for (decade = 1; decade <= high; decade *= 10) {
		for (i = 1; i <= 3; i++) {
			usec = decade * steps[i]
			if (usec < low || usec > high)
				continue
			line(LEFT, y(usec), RIGHT, y(usec), "#e4e7eb", 1)
			text(LEFT - 8, y(usec) + 4, "end", GREY, duration(usec))
		}
	}
	line(LEFT, BOTTOM, RIGHT, BOTTOM, GREY, 1)
	for (tick = 0; tick <= 2; tick += 0.5)
		text(x(tick), BOTTOM + 18, "middle", GREY, tick)
	text((LEFT + RIGHT) / 2, BOTTOM + 40, "middle", INK, "CPUs that batch work got (more is better)")
	text(16, 26, "start", INK, "<tspan font-weight='bold' font-size='15'>The service's p99 latency (lower is better)</tspan>")
	text(16, 45, "start", GREY, caption)
}

# The nearest height at which a label in this column covers no earlier one.
function free_height(n,    shift, height, i, clash) {
	for (shift = 0; ; shift = shift > 0 ? -shift : 2 - shift) {
		height = y(p99[n]) + shift
		clash = 0
		for (i = 1; i < n; i++)
			if ((label_x[i] - label_x[n]) ^ 2 < 150 ^ 2 && (label_y[i] - height) ^ 2 < 16 ^ 2)
				clash = 1
		if (!clash)
			return height
	}
}

# Where a label may start on this side of a point, clear of the points that crowd it.
function edge(n, side,    i, at) {
	at = x(cpus[n])
	for (i = 1; i <= NR; i++)
		if ((x(cpus[i]) - x(cpus[n])) ^ 2 < 60 ^ 2 && (y(p99[i]) - y(p99[n])) ^ 2 < 20 ^ 2 &&
		    (x(cpus[i]) - at) * side > 0)
			at = x(cpus[i])
	return at + side * 12
}

function draw_point(n,    colour, at, side) {
	colour = name[n] ~ /^(alone|shares|pinned)$/ ? GREY : "#0b6bcb"
	at = x(cpus[n])
	side = name[n] ~ /^(shares|pinned)$/ ? -1 : 1
	label_x[n] = at + side * 85
	label_y[n] = free_height(n)
	line(at, y(lowest[n]), at, y(highest[n]), colour, 1)
	printf "<circle cx='%.1f' cy='%.1f' r='%s' fill='%s'/>\n", at, y(p99[n]),
	       colour == GREY ? 6.5 : 4.5, colour
	text(edge(n, side), label_y[n] + 4, side < 0 ? "end" : "start", colour, label[n] ": " duration(p99[n]))
}

{
	name[NR] = $1; label[NR] = $2; cpus[NR] = $3; p99[NR] = $4; lowest[NR] = $5; highest[NR] = $6
	if (NR == 1 || $5 / 1.5 < low)
		low = $5 / 1.5
	if ($6 * 1.5 > high)
		high = $6 * 1.5
}

END {
	LEFT = 76; RIGHT = 640; TOP = 62; BOTTOM = 360; INK = "#1f2328"; GREY = "#656d76"
	print "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 780 416' width='780' height='416'"
	print "     font-family='Helvetica, Arial, sans-serif' font-size='13'>"
	print "<rect width='780' height='416' rx='6' fill='white'/>"
	draw_axes()
	for (n = 1; n <= NR; n++)
		draw_point(n)
	text(764, 26, "end", "#0b6bcb", "● cpuyard's modes")
	text(764, 45, "end", GREY, "● without cpuyard")
	print "</svg>"
}
