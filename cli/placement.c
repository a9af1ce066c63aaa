#include "cli/placement.h"

#include <fnmatch.h>
#include <poll.h>
#include <strings.h>

#include "cli/mount.h"
#include "common/clock.h"
#include "common/limits.h"

constexpr cy_usec RESTART_PATIENCE = 30 * CY_SECOND;
constexpr cy_usec RESTART_RETRY = CY_SECOND / 20;

int cy_read_pairs(char **words, cy_pair_handler *handle, void *context, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf text = {};
	CY_AUTO_READER struct cy_reader reader = {};
	struct cy_pair pair;
	int r;

	for (; *words; words++) {
		if (**words == '#')
			return cy_fail(
				err, EINVAL,
				"'%.80s' is no KEY=VALUE pair, and would make a comment of the rest",
				*words);
		cy_buf_printf(&text, "%s ", *words);
	}
	if (text.failed)
		return cy_fail_oom(err);
	r = cy_reader_open(&reader, cy_buf_text(&text), text.length, err);
	while (r >= 0 && (r = cy_read_pair(&reader, &pair, err)) > 0)
		r = handle(context, pair.key, pair.value, err);
	return r;
}

static int add_pair(struct cy_order *order, const char *key, const char *value,
		    struct cy_error *err)
{
	if (strcasecmp(key, "id") == 0) {
		free(order->id);
		order->id = strdup(value);
		return order->id ? 0 : cy_fail_oom(err);
	}
	if (strcasecmp(key, "timeout") == 0) {
		order->has_timeout = true;
		return cy_parse_duration(value, &order->timeout, err);
	}
	if (!cy_value_is_writable(value))
		return cy_fail(err, EINVAL, "holds a control character or both kinds of quote");
	cy_buf_printf(&order->text, "%s=", key);
	cy_buf_value(&order->text, value);
	cy_buf_putc(&order->text, '\n');
	order->n_pairs++;
	if (strcasecmp(key, "wait") != 0)
		return 0;
	order->names_wait = true;
	return cy_parse_bool(value, &order->wait, err);
}

int cy_order_add(struct cy_order *order, const char *key, const char *value, struct cy_error *err)
{
	int r = add_pair(order, key, value, err);

	if (r < 0)
		cy_error_prefix(err, "%.80s=%.80s ", key, value);
	return r;
}

int cy_order_finish(struct cy_order *order, struct cy_error *err)
{
	if (order->has_timeout && order->names_wait && !order->wait)
		return cy_fail(err, EINVAL, "timeout= contradicts wait=no");
	/* A lone pair would be gathered, in the hope of more. */
	if (!order->names_wait && (order->has_timeout || order->n_pairs < 2))
		(void)add_pair(order, "wait", order->has_timeout ? "yes" : "no", err);
	if (order->text.length > CY_MAX_PLACEMENT_BYTES)
		return cy_fail(err, EFBIG, "a placement is at most %d KiB",
			       CY_MAX_PLACEMENT_BYTES >> 10);
	return order->text.failed ? cy_fail_oom(err) : 0;
}

void cy_order_free(struct cy_order *order)
{
	cy_buf_free(&order->text);
	free(order->id);
}

int cy_placement_check_id(const char *id, struct cy_error *err)
{
	if (fnmatch("!(|*.tmp|*~)", id, FNM_EXTMATCH) != 0 || *id == '.' || strchr(id, '/'))
		return cy_fail(
			err, EINVAL,
			"'%.200s' cannot be an ID; use a name such as web-1, and not a path or a scratch file's",
			id);
	return 0;
}

int cy_placement_create(const char *mount, const char *id, const struct cy_order *order,
			struct cy_error *err)
{
	struct cy_path file = cy_path("placements/%s", id);
	CY_AUTO_CLOSE int fd = -1;
	int r = cy_placement_check_id(id, err);

	if (r < 0)
		return r;
	fd = cy_mount_open(mount, file.text, O_RDWR | O_CREAT | O_EXCL, err);
	if (fd == -EEXIST)
		return cy_fail(err, EEXIST, "there is already a placement called %s", id);
	if (fd < 0)
		return fd;
	r = cy_write_fd(fd, order->text.data, order->text.length);
	return r < 0 ? cy_mount_refusal(mount, file.text, fd, -r, err) : 0;
}

void cy_placement_remove(const char *mount, const char *id)
{
	(void)unlink(CY_PATH("%s/placements/%s", mount, id));
}

struct waiter {
	const char *mount, *id;
	const struct cy_patience *patience;
	cy_usec deadline;
	cy_usec answered; /* when the daemon last did; 0: never */
};

static int time_out(const struct waiter *waiter, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf reason = {};

	(void)cy_mount_read(waiter->mount, CY_PATH("containers/%s/reason", waiter->id), &reason,
			    nullptr);
	return cy_fail(err, ETIMEDOUT, "%s still has no CPUs after %s%s%s", waiter->id,
		       CY_DURATION_STR(waiter->patience->timeout), reason.length ? ": " : "",
		       cy_buf_text(&reason));
}

/* Until the descriptor has news, or for at most `longest`. */
static int doze(const struct waiter *waiter, int fd, cy_usec longest, struct cy_error *err)
{
	struct pollfd fds[] = { { fd, POLLIN | POLLPRI }, { waiter->patience->cancel_fd, POLLIN } };
	cy_usec left = waiter->deadline - cy_now();

	if (left <= 0)
		return time_out(waiter, err);
	if (poll(fds, CY_COUNT(fds), (int)(MIN(left, longest) / 1000) + 1) < 0 && errno != EINTR)
		return cy_fail(err, errno, "cannot wait: %m");
	return fds[1].revents ? cy_fail(err, EINTR, "%s is withdrawn", waiter->id) : 0;
}

/* Follows the state for as long as one daemon lives. */
static int follow(struct waiter *waiter, struct cy_error *err)
{
	struct cy_path file = cy_path("containers/%s/state", waiter->id);
	CY_AUTO_CLOSE int fd = cy_mount_open(waiter->mount, file.text, O_RDONLY, err);
	CY_AUTO_BUF struct cy_buf state = {};
	int r = fd;

	while (r >= 0) {
		r = cy_mount_reread(fd, &state);
		if (r < 0)
			return cy_mount_fail(waiter->mount, file.text, -r, err);
		if (!cy_streq(state.data, "pending") && !cy_streq(state.data, "preempted"))
			return 0;
		waiter->answered = cy_now();
		if (waiter->patience->heartbeat_fd >= 0)
			(void)cy_write_fd(waiter->patience->heartbeat_fd, "", 1);
		r = doze(waiter, fd, CY_SECOND, err);
	}
	return r;
}

int cy_placement_await(const char *mount, const char *id, const struct cy_patience *patience,
		       struct cy_error *err)
{
	struct waiter waiter = { mount, id, patience, CY_NEVER };
	int r;

	if (patience->timeout != CY_NEVER)
		waiter.deadline = cy_now() + patience->timeout;
	while ((r = follow(&waiter, err)) == -ENOTCONN) {
		if (!waiter.answered || cy_now() - waiter.answered > RESTART_PATIENCE)
			return r;
		*err = (struct cy_error){};
		r = doze(&waiter, -1, RESTART_RETRY, err);
		if (r < 0)
			return r;
	}
	if (r != -ENOENT && r != -ESTALE)
		return r;
	if (waiter.answered)
		return cy_fail(err, ESTALE, "%s went away while it was waiting", id);
	return cy_fail(err, ENOENT, "there is no placement called %s", id);
}
