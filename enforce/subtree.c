#include "enforce/subtree.h"

#include <fcntl.h>
#include <sys/file.h>

#include "enforce/knobs.h"
#include "enforce/masks.h"
#include "enforce/steps.h"

enum { LONGEST_PATH = 500 };

int cy_path_resolve(const struct cy_mounts *mounts, const char *text, struct cy_path *path,
		    struct cy_error *err)
{
	CY_AUTO_FREE char *real = cy_skip_prefix(text, "/sys/") ? realpath(text, nullptr) : nullptr;
	const char *rest = real ?: text;
	size_t length = 0;

	for (unsigned int h = 0; h < mounts->n; h++)
		rest = cy_path_within(real ?: text, mounts->at[h].mount) ?: rest;
	if (strlen(rest) > LONGEST_PATH)
		return cy_fail(err, EINVAL, "is longer than %d bytes", LONGEST_PATH);
	*path = cy_path("%s", "");
	for (size_t n; *(rest += strspn(rest, "/")); rest += n) {
		n = strcspn(rest, "/");
		if (n == 1 && *rest == '.')
			continue;
		if ((n == 2 && cy_skip_prefix(rest, "..")) || memchr(rest, '\n', n) || n > NAME_MAX)
			return cy_fail(err, EINVAL, "has a part that no cgroup can be called");
		path->text[length++] = '/';
		*(char *)mempcpy(path->text + length, rest, n) = '\0';
		length += n;
	}
	return 0;
}

/* Whoever governs a subtree locks its root, and shares the locks of all above that. */
static int lock(struct cy_enforcer *enforcer, const char *dir, int how, struct cy_error *err)
{
	CY_AUTO_CLOSE int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return cy_fail(err, errno, "cannot open the cgroup %s: %m", dir);
	if (flock(fd, how | LOCK_NB) < 0)
		return cy_fail(err, EBUSY, "another cpuyardd governs %s%s",
			       how == LOCK_EX ? "all or part of " : "", dir);
	cy_buf_add(&enforcer->locks, &fd, sizeof(fd));
	if (enforcer->locks.failed)
		return cy_fail_oom(err);
	cy_take_fd(&fd);
	return 0;
}

static int make_level(struct cy_enforcer *enforcer, unsigned int h, const char *dir, bool is_root,
		      struct cy_error *err)
{
	int r = cy_step_mkdir_noted(enforcer, dir, err);

	if (r < 0 || h)
		return MIN(r, 0);
	r = lock(enforcer, dir, is_root ? LOCK_EX : LOCK_SH, err);
	if (r == 0 && (is_root || cy_is_made(enforcer, dir)))
		r = enforcer->backend->ready(enforcer, dir, err);
	if (r == 0 && !is_root && cy_is_made(enforcer, dir))
		r = enforcer->backend->open(enforcer, dir, true, err);
	return r;
}

static int make_root(struct cy_enforcer *enforcer, unsigned int h, struct cy_error *err)
{
	const struct cy_path root = cy_path("%s", CY_ROOT_DIR(enforcer, h));
	const char *mount = enforcer->mounts.at[h].mount;
	int r = *enforcer->root ? make_level(enforcer, h, mount, false, err) : 0;

	cy_for_each_between(level, root.text, strlen(mount))
		r = r ?: make_level(enforcer, h, level.text, false, err);
	r = r ?: make_level(enforcer, h, root.text, true, err);
	if (r == 0 && faccessat(AT_FDCWD, root.text, W_OK, AT_EACCESS) < 0)
		return cy_fail(err, errno, "cannot make cgroups in %s: %m", root.text);
	return r;
}

int cy_subtree_open(struct cy_enforcer *enforcer, const char *path, struct cy_error *err)
{
	static const char *const names[CY_BRANCHES] = { CY_MAIN_NAME, CY_MAIN_NAME "/share",
							CY_IDLE_NAME };
	int r = (enforcer->root = strdup(path)) ? 0 : cy_fail_oom(err);

	for (enum cy_branch branch = 0; r == 0 && branch < CY_BRANCHES; branch++)
		if (!(enforcer->branch[branch] = strdup(CY_JOIN(path, names[branch]))))
			r = cy_fail_oom(err);
	cy_for_each_joined(h, enforcer)
		r = r ?: make_root(enforcer, h, err);
	r = r ?: enforcer->backend->check_root(CY_ROOT_DIR(enforcer, 0), err);
	if (r < 0)
		return r;
	enforcer->has_branches = cy_cg_exists(CY_BRANCH_DIR(enforcer, 0, CY_MAIN_BRANCH));
	enforcer->realtime_groups =
		access(CY_JOIN(enforcer->mounts.at[enforcer->mounts.of[CY_CPU]].mount,
			       CY_BUDGET_FILE),
		       F_OK) == 0;
	return cy_step_note(enforcer, CY_ROOT_NOTE, path, err);
}

void cy_subtree_vacate(struct cy_enforcer *enforcer)
{
	cy_for_each_joined(h, enforcer) {
		cy_discard(enforcer, CY_BRANCH_DIR(enforcer, h, CY_MAIN_BRANCH));
		/* Runtimes may have cgroups of their own in this one. Other failures may pass. */
		if (rmdir(CY_BRANCH_DIR(enforcer, h, CY_IDLE_BRANCH)) < 0 && errno != EBUSY &&
		    errno != ENOENT)
			rmdir(CY_BRANCH_DIR(enforcer, h, CY_IDLE_BRANCH));
	}
	cy_discard_again(enforcer);
	enforcer->backend->close(enforcer, CY_ROOT_DIR(enforcer, 0));
	cy_unmake_all(enforcer);
	cy_for_each_note(note, &enforcer->notes, "")
		if (!cy_skip_prefix(note->key, CY_MADE_NOTES) &&
		    !cy_skip_prefix(note->key, CY_DISCARDED_NOTES))
			cy_note_put(&enforcer->notes, note->key, nullptr);
	cy_notes_flush_eventually(&enforcer->notes);
}

void cy_subtree_close(struct cy_enforcer *enforcer)
{
	for (size_t i = 0; i < enforcer->locks.length / sizeof(int); i++)
		close(((const int *)enforcer->locks.data)[i]);
	cy_buf_free(&enforcer->locks);
	for (enum cy_branch branch = 0; branch < CY_BRANCHES; branch++)
		free(CY_TAKE(enforcer->branch[branch]));
	free(CY_TAKE(enforcer->root));
}

/* Where cpusets inherit nothing they are flat, and the share branch is none. */
static bool has_branch(const struct cy_enforcer *enforcer, unsigned int h, enum cy_branch branch)
{
	return h || branch != CY_SHARE_BRANCH || !enforcer->backend->strict_nesting;
}

static int make_branch(struct cy_enforcer *enforcer, enum cy_branch branch, struct cy_error *err)
{
	const struct cy_backend *backend = enforcer->backend;
	const struct cy_path cpuset = cy_path("%s", CY_BRANCH_DIR(enforcer, 0, branch));
	int r = 0;

	cy_for_each_joined(h, enforcer)
		if (r >= 0 && has_branch(enforcer, h, branch))
			r = cy_step_mkdir(enforcer, CY_BRANCH_DIR(enforcer, h, branch), err);
	if (r < 0 || !has_branch(enforcer, 0, branch))
		return MIN(r, 0);
	return backend->ready(enforcer, cpuset.text, err)
		       ?: backend->open(enforcer, cpuset.text, true, err);
}

static void undo_branches(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	enforcer->has_branches = false;
}

static int make_branches(struct cy_enforcer *enforcer, struct cy_error *err)
{
	int r = enforcer->has_branches ? 0
				       : cy_step(enforcer, &(struct cy_step){ undo_branches }, err);

	r = r ?: enforcer->backend->open(enforcer, CY_ROOT_DIR(enforcer, 0), true, err);
	for (enum cy_branch branch = 0; branch < CY_BRANCHES; branch++)
		r = r ?: make_branch(enforcer, branch, err);
	enforcer->has_branches = enforcer->has_branches || r == 0;
	return r;
}

static int match_masks(struct cy_enforcer *enforcer, struct cy_error *err)
{
	const struct cy_layout *layout = enforcer->pass.layout;
	CY_AUTO_SET cy_set *lendable = cy_set_new();
	int r = lendable ? 0 : cy_fail_oom(err);

	if (r == 0 && has_branch(enforcer, 0, CY_SHARE_BRANCH))
		r = cy_mask_match(enforcer, CY_BRANCH_DIR(enforcer, 0, CY_SHARE_BRANCH), CY_CPUS,
				  layout->pooled, CY_OURS, err);
	if (r < 0)
		return r;
	hwloc_bitmap_or(lendable, layout->pooled, layout->lent);
	return cy_mask_match(enforcer, CY_BRANCH_DIR(enforcer, 0, CY_IDLE_BRANCH), CY_CPUS,
			     lendable, CY_OURS, err);
}

static int match_branches(struct cy_enforcer *enforcer, struct cy_error *err)
{
	const struct cy_pass *pass = &enforcer->pass;
	bool whole = pass->whole || !enforcer->has_branches;
	int r = whole ? make_branches(enforcer, err) : 0;

	if (r == 0 && whole)
		r = enforcer->backend->regrow(enforcer, err);
	if (r == 0 && (whole || pass->layout_moved))
		r = match_masks(enforcer, err);
	for (enum cy_branch branch = 0; r == 0 && branch < CY_BRANCHES; branch++)
		if (whole ||
		    (branch == CY_SHARE_BRANCH && pass->layout->shared != enforcer->settled.shared))
			r = cy_knobs_match_branch(enforcer, branch, err);
	return r;
}

int cy_branches_match(struct cy_enforcer *enforcer, struct cy_error *err)
{
	bool mending = enforcer->pass.mending;
	int r;

	/* Setting up a branch that is new repairs nothing. */
	enforcer->pass.mending = mending && enforcer->has_branches;
	r = match_branches(enforcer, err);
	enforcer->pass.mending = mending;
	return r;
}
