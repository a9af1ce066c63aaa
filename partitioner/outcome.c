#include "partitioner/outcome.h"

#include <inttypes.h>

#include "common/reader.h"
#include "partitioner/edit.h"
#include "partitioner/names.h"

#define PROMISED "promised."

static void show_number(struct cy_buf *buf, const char *key, int64_t number)
{
	if (!number)
		return;
	cy_buf_puts(buf, key);
	cy_buf_int(buf, number);
}

static void show_set(struct cy_buf *buf, const char *prefix, const char *key, const cy_set *set)
{
	if (!set)
		return;
	cy_buf_printf(buf, " %s%s=", prefix, key);
	cy_buf_set(buf, set);
}

static void show_grant(struct cy_buf *buf, const char *prefix, const struct cy_grant *grant)
{
	show_set(buf, prefix, "cpus", grant->cpus);
	show_set(buf, prefix, "held", grant->held);
	show_set(buf, prefix, "mems", grant->mems);
	for (const struct cy_charge *charge = grant->charges;
	     charge && charge < grant->charges + grant->n_charges; charge++)
		cy_buf_printf(buf, " %scharge=%d:%" PRId64 ":%" PRId64, prefix, charge->node,
			      charge->vcores, charge->memory);
}

void cy_outcome_show(const struct cy_record *record, struct cy_buf *buf)
{
	const struct cy_notice *notice = &record->notice;

	show_number(buf, "serial=", (int64_t)record->container->serial);
	show_number(buf, " processes=", record->has_processes);
	show_number(buf, " exited=", record->exited);
	if (record->parent) {
		cy_buf_puts(buf, " member=1");
	} else {
		cy_buf_puts(buf, " state=");
		cy_buf_puts(buf, cy_state_names[record->state]);
		show_number(buf, " millicores=", record->size[CY_VCORES]);
		show_number(buf, " mib=", record->size[CY_MB]);
		show_number(buf, " protected=", !record->preemptible);
		show_set(buf, "", "near", record->spec->near_nodes);
		show_grant(buf, "", &record->grant);
		if (record->promise) {
			cy_buf_puts(buf, " promise=1");
			show_grant(buf, PROMISED, record->promise);
		}
		show_number(buf, " claimant=", (int64_t)notice->claimant);
		show_number(buf, " deadline=", notice->deadline);
		show_number(buf, " kill=", notice->kill);
		show_number(buf, " killed=", notice->killed);
		if (notice->cause)
			cy_buf_printf(buf, " cause=\"%s\"", notice->cause);
	}
	cy_buf_putc(buf, '\n');
	cy_spec_show_given(record->spec, ' ', buf);
}

bool cy_outcome_peek(const char *text, uint64_t *serial, bool *member)
{
	const char *digits = cy_skip_prefix(text, "serial=");
	const char *end = strchr(text, '\n');

	if (!digits || !end)
		return false;
	*serial = strtoull(digits, nullptr, 10);
	*member = memmem(text, end - text, " member=1", strlen(" member=1"));
	return *serial > 1 && *serial < INT64_MAX;
}

static int parse_charge(struct cy_grant *grant, const char *text, struct cy_error *err)
{
	int64_t parts[3];
	struct cy_charge *charges;

	for (size_t i = 0; i < CY_COUNT(parts); i++) {
		if (cy_scan_decimal(&text, 0, &parts[i], nullptr) < 0 ||
		    *text++ != (i < 2 ? ':' : '\0') ||
		    parts[i] > (i ? INT64_C(1) << 40 : CY_NO_NODE))
			return cy_fail(err, EINVAL, "is not NODE:MILLICORES:MIB");
	}
	charges = reallocarray(grant->charges, grant->n_charges + 1, sizeof(*charges));
	if (!charges)
		return cy_fail_oom(err);
	charges[grant->n_charges++] = (struct cy_charge){ (int)parts[0], parts[1], parts[2] };
	grant->charges = charges;
	return 0;
}

static int replace_set(cy_set **set, const char *text, int bound, struct cy_error *err)
{
	hwloc_bitmap_free(CY_TAKE(*set));
	return cy_parse_set(text, bound, set, err);
}

/* Returns 1 if the key is not a grant's. */
static int parse_grant_pair(struct cy_grant *grant, const char *key, const char *value,
			    struct cy_error *err)
{
	if (cy_streq(key, "charge"))
		return parse_charge(grant, value, err);
	if (cy_streq(key, "cpus") || cy_streq(key, "held"))
		return replace_set(*key == 'c' ? &grant->cpus : &grant->held, value, CY_MAX_CPUS,
				   err);
	return cy_streq(key, "mems") ? replace_set(&grant->mems, value, CY_MAX_NODES, err) : 1;
}

static int parse_number_pair(struct cy_record *record, const char *key, const char *value,
			     struct cy_error *err)
{
	int64_t number;
	int r = cy_parse_int(value, 0,
			     cy_streq(key, "millicores") || cy_streq(key, "mib") ? INT64_C(1) << 40
										 : INT64_MAX,
			     &number, err);

	if (r < 0 || cy_streq(key, "serial") || cy_streq(key, "member"))
		return r;
	if (cy_streq(key, "millicores"))
		record->size[CY_VCORES] = number;
	else if (cy_streq(key, "mib"))
		record->size[CY_MB] = number;
	else if (cy_streq(key, "processes"))
		record->has_processes = number;
	else if (cy_streq(key, "exited"))
		record->exited = number;
	else if (cy_streq(key, "protected"))
		record->preemptible = !number;
	else if (cy_streq(key, "claimant"))
		record->notice.claimant = number;
	else if (cy_streq(key, "deadline"))
		record->notice.deadline = number;
	else if (cy_streq(key, "kill"))
		record->notice.kill = number;
	else if (cy_streq(key, "killed"))
		record->notice.killed = number;
	else if (cy_streq(key, "promise"))
		return record->promise || (record->promise = calloc(1, sizeof(*record->promise)))
			       ? 0
			       : cy_fail_oom(err);
	else
		return cy_fail(err, EINVAL, "is not known");
	return 0;
}

static int parse_pair(struct cy_record *record, const struct cy_pair *pair, struct cy_error *err)
{
	const char *promised = record->promise ? cy_skip_prefix(pair->key, PROMISED) : nullptr;
	int r = parse_grant_pair(promised ? record->promise : &record->grant, promised ?: pair->key,
				 pair->value, err);

	if (r <= 0)
		return r;
	if (cy_streq(pair->key, "near"))
		return replace_set(&record->spec->near_nodes, pair->value, CY_MAX_NODES, err);
	if (cy_streq(pair->key, "cause")) {
		free(record->notice.cause);
		record->notice.cause = strdup(pair->value);
		return record->notice.cause ? 0 : cy_fail_oom(err);
	}
	if (!cy_streq(pair->key, "state"))
		return parse_number_pair(record, pair->key, pair->value, err);
	r = cy_parse_keyword(pair->value, cy_state_names, err);
	record->state = MAX(r, 0);
	return MIN(r, 0);
}

static int parse_outcome(struct cy_record *record, const char *text, size_t length,
			 struct cy_error *err)
{
	CY_AUTO_READER struct cy_reader reader;
	struct cy_pair pair;
	int r = cy_reader_open(&reader, text, length, err);

	record->preemptible = true;
	while (r == 0 && (r = cy_read_pair(&reader, &pair, err)) > 0)
		if ((r = parse_pair(record, &pair, err)) < 0)
			cy_error_prefix(err, "%s=%s ", pair.key, pair.value);
	if (r == 0 && record->promise && cy_record_is_placed(record))
		return cy_fail(err, EINVAL, "it both runs and waits");
	return r;
}

/* Only a damaged journal, which has lost the end of some earlier owner, can have two. */
static bool yield_if_taken(const struct cy_model *model, struct cy_record *record)
{
	if (!record->grant.held || !hwloc_bitmap_intersects(record->grant.held, model->layout.held))
		return true;
	cy_grant_clear(&record->grant);
	record->state = CY_PREEMPTED;
	record->preemptible = true;
	return cy_record_set_notice(
		record,
		&(struct cy_notice){
			.cause = (char *)"because the journal gave its CPUs to another as well" });
}

static int join_parent(const struct cy_model *model, struct cy_record *record, struct cy_error *err)
{
	const struct cy_container *parent = cy_model_container(model, record->spec->within);

	if (!parent || parent->record->parent)
		return cy_fail(err, ENOENT, "within=%s is gone", record->spec->within);
	return cy_member_follow(record, parent->record) ? 0 : cy_fail_oom(err);
}

int cy_outcome_restore(struct cy_plan *plan, const char *id, const char *text, struct cy_error *err)
{
	struct cy_model *model = plan->model;
	CY_AUTO(cy_ask_clear) struct cy_ask ask = {};
	CY_AUTO_SPEC struct cy_spec *spec = nullptr;
	const char *asked = strchrnul(text, '\n');
	struct cy_record *record;
	struct cy_queue *leaf;
	enum cy_state state;
	uint64_t serial;
	bool member;
	int r;

	if (!cy_outcome_peek(text, &serial, &member) || cy_model_container_by_serial(model, serial))
		return cy_fail(err, EINVAL, "it has no serial of its own");
	r = cy_check_id(id, err) ?: cy_ask_parse(&ask, asked, strlen(asked), err);
	r = MIN(r, 0) ?: cy_spec_merge(nullptr, &ask, &spec, err);
	r = r ?: cy_queue_ensure(plan, spec->queue ?: CY_DEFAULT_QUEUE, &leaf, err);
	if (r)
		return r;
	if (!cy_queue_is_leaf(leaf))
		return cy_fail(err, EINVAL, "queue %s is not a leaf", leaf->path);
	record = cy_record_new(model, nullptr, leaf, spec);
	if (!record)
		return cy_fail_oom(err);
	r = parse_outcome(record, text, asked - text, err)
		    ?: spec->within ? join_parent(model, record, err)
				    : 0;
	state = record->state;
	if (r == 0 && !yield_if_taken(model, record))
		r = cy_fail_oom(err);
	if (r < 0) {
		cy_record_free(model, record);
		return r;
	}
	r = cy_plan_add_container(plan, id, serial, record, err);
	return r < 0 || record->state != state ? r : cy_plan_mark_restored(plan, 0);
}
