/*
 * YARN's queues as settings. What YARN measures against the cluster is here a percentage of the
 * parent, so each queue's part of the cluster is worked out on the way down.
 */
#include "cli/yarn.h"

enum { PLACES = 6 };

constexpr double MILLION = 1e6;
constexpr int64_t WHOLE = 100 * (int64_t)MILLION;
constexpr double HEAVIEST = 1e6;
constexpr double MOST_PERCENT = 100.05; /* YARN lets siblings add up to this */

/* A queue's guarantee and ceiling, as parts of the cluster from 0 to 1. */
struct standing {
	double guarantee[CY_RESOURCES], ceiling[CY_RESOURCES];
	bool protected;
};

/* What a queue's children ask of one resource, and how much of it is not given out yet. */
struct division {
	double of_cluster, percent, weight, heaviest;
	int64_t left; /* millionths of a percent */
};

struct portion {
	int64_t millionths;
	const char *unit;
};

static int64_t nearest(double number)
{
	return (int64_t)(MIN(number, 1e15) + 0.5);
}

static int sum_children(const struct cy_yarn_queue *queue, enum cy_resource r,
			struct division *sums, struct cy_error *err)
{
	*sums = (struct division){ .left = WHOLE };
	for (const struct cy_yarn_queue *child = queue->children; child; child = child->hh.next) {
		struct cy_yarn_amount asked = child->capacity[r];

		if (asked.unit == CY_YARN_OF_CLUSTER) {
			sums->of_cluster += asked.value;
		} else if (asked.unit == CY_YARN_PERCENT) {
			sums->percent += asked.value;
		} else if (asked.unit == CY_YARN_WEIGHT) {
			sums->weight += asked.value;
			sums->heaviest = MAX(sums->heaviest, asked.value);
		}
	}
	if (sums->percent > MOST_PERCENT)
		return cy_fail(err, ERANGE, "the capacities of the queues in %s add up to %g%%",
			       queue->path, sums->percent);
	return 0;
}

/*
 * Absolute amounts come first, and shrink together if they are too much; percentages divide the
 * remainder, and weights what is left then. Returns the child's part of the parent's guarantee.
 */
static double divide(struct division *sums, double guarantee, struct cy_yarn_amount asked,
		     struct portion *portion)
{
	double whole = MAX(guarantee, sums->of_cluster);
	double remainder = sums->of_cluster > 0 ? 1 - sums->of_cluster / whole : 1;
	double part = 0;

	if (asked.unit == CY_YARN_WEIGHT) {
		int64_t weight =
			nearest(asked.value * MIN(HEAVIEST / MAX(sums->heaviest, 1), 1) * MILLION);

		*portion = (struct portion){ MAX(weight, asked.value > 0), "w" };
		if (asked.value > 0)
			part = MAX(1 - sums->percent / 100, 0) * asked.value / sums->weight;
		return remainder * part;
	}
	if (asked.unit == CY_YARN_PERCENT)
		part = remainder * asked.value / MAX(sums->percent, 100);
	else if (asked.value > 0)
		part = asked.value / whole;
	*portion = (struct portion){ MIN(nearest(part * WHOLE), sums->left), "%" };
	sums->left -= portion->millionths;
	return part;
}

/* The child's part of the parent's ceiling. */
static double limit(double ceiling, struct cy_yarn_amount asked)
{
	if (asked.unit == CY_YARN_PERCENT)
		return asked.value / 100;
	return asked.unit == CY_YARN_OF_CLUSTER && asked.value < ceiling ? asked.value / ceiling
									 : 1;
}

static void print_portions(const char *key, const struct portion portions[CY_RESOURCES],
			   struct cy_buf *out)
{
	struct cy_short_text vcores =
		cy_decimal_text(portions[CY_VCORES].millionths, PLACES, portions[CY_VCORES].unit);
	struct cy_short_text memory =
		cy_decimal_text(portions[CY_MB].millionths, PLACES, portions[CY_MB].unit);

	if (cy_streq(vcores.text, memory.text))
		cy_buf_printf(out, "%s = %s\n", key, vcores.text);
	else
		cy_buf_printf(out, "%s = vcores=%s memory=%s\n", key, vcores.text, memory.text);
}

static void print_shares(const struct cy_yarn_queue *queue, struct division sums[CY_RESOURCES],
			 struct standing *standing, struct cy_buf *out)
{
	struct portion capacity[CY_RESOURCES], ceiling[CY_RESOURCES];

	cy_for_each_resource(r) {
		double part = limit(standing->ceiling[r], queue->max_capacity[r]);

		ceiling[r] = (struct portion){ nearest(part * WHOLE), "%" };
		standing->ceiling[r] *= part;
		part = divide(&sums[r], standing->guarantee[r], queue->capacity[r], &capacity[r]);
		standing->guarantee[r] = MIN(standing->guarantee[r] * part, standing->ceiling[r]);
	}
	print_portions("capacity", capacity, out);
	if (ceiling[CY_VCORES].millionths < WHOLE || ceiling[CY_MB].millionths < WHOLE)
		print_portions("max_capacity", ceiling, out);
}

static void print_max_allocation(struct cy_yarn *yarn, const struct cy_yarn_queue *queue,
				 enum cy_resource r, struct cy_buf *out)
{
	cy_amount largest =
		nearest(queue->max_allocation[r].value * (r == CY_VCORES ? CY_VCORE : 1));

	if (queue->max_allocation[r].unit == CY_YARN_UNSET)
		return;
	if (yarn->node[r] && largest > yarn->node[r]) {
		cy_buf_printf(
			&yarn->notes,
			"lowered the largest container of queue %s from %s to this node's %s\n",
			queue->path, CY_AMOUNT_STR(r, largest), CY_AMOUNT_STR(r, yarn->node[r]));
		largest = yarn->node[r];
	}
	cy_buf_printf(out, "max_allocation.%s = ", cy_resource_names[r]);
	cy_buf_amount(out, r, largest);
	cy_buf_putc(out, '\n');
}

/* In YARN, whoever may submit to a queue may submit to all beneath it. Here a list replaces. */
static void gather_submitters(const struct cy_yarn_queue *queue, struct cy_buf *list)
{
	const char *next = cy_buf_text(&queue->submitters);

	if (queue->parent)
		gather_submitters(queue->parent, list);
	else
		cy_buf_putc(list, ',');
	for (size_t inherited = list->length; *next;) {
		const char *name = next;
		size_t length;

		next = strchrnul(name + 1, ',');
		length = list->length;
		cy_buf_printf(list, "%.*s,", (int)(next - name - 1), name + 1);
		if (!list->failed && memmem(list->data, inherited, list->data + length - 1,
					    list->length - length + 1))
			cy_buf_truncate(list, length);
	}
}

static void print_policy(struct cy_yarn *yarn, const struct cy_yarn_queue *queue,
			 struct standing *standing, struct cy_buf *out)
{
	cy_for_each_resource(r)
		print_max_allocation(yarn, queue, r, out);
	if (queue->has_max_containers)
		cy_buf_printf(out, "max_containers = %d\n", (int)queue->max_containers);
	if (queue->preemption == (standing->protected ? CY_YARN_PREEMPTIBLE : CY_YARN_PROTECTED)) {
		standing->protected = !standing->protected;
		cy_buf_printf(out, "preemption = %s\n", standing->protected ? "off" : "demote");
	}
	if (queue->stopped)
		cy_buf_puts(out, "state = stopped\n");
	if (queue->submitters.length) {
		CY_AUTO_BUF struct cy_buf list = {};

		gather_submitters(queue, &list);
		out->failed |= list.failed;
		if (!list.failed)
			cy_buf_printf(out, "submitters = %.*s\n", (int)list.length - 2,
				      list.data + 1);
	}
}

static int print_children(struct cy_yarn *yarn, const struct cy_yarn_queue *queue,
			  const struct standing *standing, struct cy_buf *out, struct cy_error *err)
{
	struct division sums[CY_RESOURCES];
	int r = sum_children(queue, CY_VCORES, &sums[CY_VCORES], err);

	if (r == 0)
		r = sum_children(queue, CY_MB, &sums[CY_MB], err);
	for (struct cy_yarn_queue *child = queue->children; child && r == 0;
	     child = child->hh.next) {
		struct standing own = *standing;

		cy_buf_printf(out, "\n[queue %s]\n", child->path);
		print_shares(child, sums, &own, out);
		print_policy(yarn, child, &own, out);
		r = print_children(yarn, child, &own, out, err);
	}
	return r;
}

int cy_yarn_print(struct cy_yarn *yarn, struct cy_buf *out, struct cy_error *err)
{
	struct standing whole = { { 1, 1 }, { 1, 1 } };
	int r;

	cy_buf_puts(out, "[queue root]\n");
	print_policy(yarn, yarn->root, &whole, out);
	r = print_children(yarn, yarn->root, &whole, out, err);
	return r == 0 && (out->failed || yarn->notes.failed) ? cy_fail_oom(err) : r;
}
