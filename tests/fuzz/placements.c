/* Each piece of the input is one write to the same placement. */
#include "common/limits.h"
#include "partitioner/spec.h"
#include "tests/fuzz/fuzz.h"

static void require_sound(const struct cy_spec *spec)
{
	require(spec->vcores > 0 && spec->limit >= 0 && spec->memory >= 0);
	require(spec->rt_priority >= 0 && spec->rt_priority <= 99);
	require(!cy_spec_owns_cores(spec) || spec->vcores % CY_VCORE == 0);
	require(!spec->cpus || spec->vcores == hwloc_bitmap_weight(spec->cpus) * CY_VCORE);
	require(!spec->cpus || hwloc_bitmap_last(spec->cpus) < CY_MAX_CPUS);
	require(!spec->nodes || hwloc_bitmap_last(spec->nodes) < CY_MAX_NODES);
}

/* What the file prints can be written back to it, or to a new file, and means the same. */
static void require_reads_back(const struct cy_spec *spec, const struct cy_spec *base,
			       char separator)
{
	CY_AUTO_BUF struct cy_buf first = {}, second = {};
	CY_AUTO(cy_ask_clear) struct cy_ask ask = {};
	struct cy_spec *again;
	struct cy_error err;

	cy_spec_show(spec, UINT32_MAX, separator, &first);
	require_accepted(cy_ask_parse(&ask, first.data, first.length, &err), first.data, &err);
	require_accepted(cy_spec_merge(base, &ask, &again, &err), first.data, &err);
	cy_spec_show(again, UINT32_MAX, separator, &second);
	require_same(first.data, second.data);
	require(!(cy_spec_difference(spec, again) & (base ? UINT32_MAX : ask.named)));
	cy_spec_unref(again);
}

static void apply_write(struct cy_spec **spec, const char *text, size_t length)
{
	CY_AUTO(cy_ask_clear) struct cy_ask ask = {};
	struct cy_error err = {};
	struct cy_spec *merged = nullptr;
	uint32_t may_change;
	int r = cy_ask_parse(&ask, text, length, &err);

	if (r >= 0)
		r = cy_spec_merge(*spec, &ask, &merged, &err);
	if (r < 0) {
		require_reason(r, &err);
		require(!merged);
		return;
	}
	for (size_t i = 0; i < ask.n_pids; i++)
		require(ask.pids[i] > 0);
	require(cy_ask_names(&ask, CY_KEY_PID) == (ask.n_pids > 0));
	may_change = ask.named | (cy_ask_names(&ask, CY_KEY_CPUS) ? CY_KEY_BIT(CY_KEY_VCORES) : 0);
	if (cy_ask_names(&ask, CY_KEY_MODE) && !cy_spec_owns_cores(merged))
		may_change |= CY_KEY_BIT(CY_KEY_SMT) | CY_KEY_BIT(CY_KEY_KIND);
	require(!(cy_spec_difference(merged, *spec) & ~may_change));
	require_sound(merged);
	require_reads_back(merged, merged, '\n');
	require_reads_back(merged, nullptr, ' ');
	cy_spec_unref(*spec);
	*spec = merged;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cy_spec *spec = nullptr;

	for (struct pieces pieces = PIECES(data, size); next_piece(&pieces);)
		apply_write(&spec, pieces.text, pieces.length);
	cy_spec_unref(spec);
	return 0;
}
