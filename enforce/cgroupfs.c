#include "enforce/cgroupfs.h"

#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/limits.h"

enum { SHORT_FILE = 2048, LARGEST_FILE = 64 << 20 };

struct cy_path cy_path(const char *format, ...)
{
	struct cy_path path;
	va_list args;

	va_start(args, format);
	if (vsnprintf(path.text, sizeof(path.text), format, args) >= CY_PATH_MAX)
		memcpy(path.text, "/dev/null/", sizeof("/dev/null/"));
	va_end(args);
	return path;
}

struct cy_path cy_path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	return cy_path("%.*s", slash ? (int)(slash - path) : 0, path);
}

const char *cy_path_within(const char *path, const char *top)
{
	const char *rest = cy_skip_prefix(path, top);

	return rest && (!*rest || *rest == '/') ? rest : nullptr;
}

struct cy_path cy_path_down(const char *path, size_t skip)
{
	const char *slash = path[skip] ? strchr(path + skip + 1, '/') : nullptr;

	return cy_path("%.*s", slash ? (int)(slash - path) : 0, path);
}

int cy_pids_add(struct cy_pids *pids, pid_t pid)
{
	if (pids->n == pids->capacity) {
		size_t capacity = MAX(2 * pids->capacity, 8);
		pid_t *at = reallocarray(pids->at, capacity, sizeof(*at));

		if (!at)
			return -ENOMEM;
		pids->at = at;
		pids->capacity = capacity;
	}
	pids->at[pids->n++] = pid;
	return 0;
}

int cy_pids_read(struct cy_pids *pids, const char *dir, const char *file)
{
	CY_AUTO_BUF struct cy_buf text = {};
	int r = cy_cg_read(dir, file, &text);
	char *end;

	for (const char *at = text.data; r == 0; at = end) {
		pid_t pid = (pid_t)strtol(at, &end, 10);

		if (end == at)
			break;
		r = pid > 0 ? cy_pids_add(pids, pid) : 0;
	}
	return r;
}

static int compare_pids(const void *a, const void *b)
{
	return CY_COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

void cy_pids_tidy(struct cy_pids *pids)
{
	size_t kept = 1;

	if (pids->n < 2)
		return;
	qsort(pids->at, pids->n, sizeof(*pids->at), compare_pids);
	for (size_t i = 1; i < pids->n; i++)
		if (pids->at[i] != pids->at[kept - 1])
			pids->at[kept++] = pids->at[i];
	pids->n = kept;
}

const pid_t *cy_pids_find(const struct cy_pids *pids, pid_t pid)
{
	return pids->n ? bsearch(&pid, pids->at, pids->n, sizeof(pid), compare_pids) : nullptr;
}

void cy_pids_free(struct cy_pids *pids)
{
	free(pids->at);
	*pids = (struct cy_pids){};
}

bool cy_cg_exists(const char *dir)
{
	struct stat status;

	return stat(dir, &status) == 0 && S_ISDIR(status.st_mode);
}

bool cy_is_gone(int r)
{
	return r == -ENOENT || r == -ENODEV || r == -ESRCH || r == -ENOTDIR;
}

/* The kernel hands out a page of short lines at a time, so far less than that is the end. */
static int read_lines(int fd, struct cy_buf *text)
{
	char first[SHORT_FILE];
	ssize_t length = read(fd, first, sizeof(first));

	if (length < 0)
		return -errno;
	cy_buf_add(text, first, length);
	if (text->failed)
		return -ENOMEM;
	return length < SHORT_FILE ? 0 : cy_read_fd(fd, LARGEST_FILE, text);
}

int cy_cg_read(const char *dir, const char *file, struct cy_buf *text)
{
	CY_AUTO_CLOSE int fd = open(CY_JOIN(dir, file), O_RDONLY | O_CLOEXEC);
	int r = fd < 0 ? -errno : 0;

	cy_buf_truncate(text, 0);
	r = r ?: read_lines(fd, text);

	if (text->length && text->data[text->length - 1] == '\n')
		cy_buf_truncate(text, text->length - 1);
	return r;
}

int64_t cy_cg_parse_int(const char *text)
{
	int64_t number = strtoll(text, nullptr, 10);

	return cy_skip_prefix(text, "max") || number < 0 || number > CY_UNLIMITED / 2 ? CY_UNLIMITED
										      : number;
}

int cy_cg_read_int(const char *dir, const char *file, int64_t *number)
{
	CY_AUTO_BUF struct cy_buf text = {};
	int r = cy_cg_read(dir, file, &text);

	if (r == 0)
		*number = cy_cg_parse_int(text.data);
	return r;
}

int cy_cg_parse_set(const char *text, cy_set *set)
{
	CY_AUTO_SET cy_set *parsed = nullptr;
	int r = cy_parse_set(text, CY_MAX_CPUS, &parsed, nullptr);

	if (r == 0)
		hwloc_bitmap_copy(set, parsed);
	return r;
}

int cy_cg_read_set(const char *dir, const char *file, cy_set *set)
{
	CY_AUTO_BUF struct cy_buf text = {};

	return cy_cg_read(dir, file, &text) ?: cy_cg_parse_set(text.data, set);
}

int cy_cg_write(const char *dir, const char *file, const char *text)
{
	return cy_write_file(AT_FDCWD, CY_JOIN(dir, file), *text ? text : "\n");
}

int cy_cg_move(const char *dir, const char *file, pid_t pid)
{
	return cy_cg_write(dir, file, CY_PATH("%d", pid));
}

int64_t cy_cg_field(const char *text, const char *key)
{
	for (const char *at = text; (at = strstr(at, key)); at++)
		if (at == text || at[-1] == '\n' || at[-1] == ' ')
			return strtoll(at + strlen(key), nullptr, 10);
	return 0;
}

int cy_read_possible(const char *file, struct cy_buf *text)
{
	return cy_cg_read(
		CY_JOIN("/sys/devices/system", cy_streq(file, "cpuset.cpus") ? "cpu" : "node"),
		"possible", text);
}

static int list_folders(const char *dir, struct cy_buf *names)
{
	struct stat status;
	DIR *listing;

	cy_buf_truncate(names, 0);
	if (stat(dir, &status) < 0)
		return -errno;
	/* Most cgroups are leaves, and the count of links tells so without a listing. */
	if (strlen(dir) > CY_DIR_MAX || status.st_nlink == 2)
		return 0;
	listing = opendir(dir);
	if (!listing)
		return -errno;

	for (const struct dirent *entry; (entry = readdir(listing));)
		if (entry->d_type == DT_DIR && !cy_streq(entry->d_name, ".") &&
		    !cy_streq(entry->d_name, ".."))
			cy_buf_add(names, entry->d_name, strlen(entry->d_name) + 1);
	closedir(listing);
	return names->failed ? -ENOMEM : 0;
}

int cy_cg_children(const char *dir, struct cy_buf *names)
{
	int r = list_folders(dir, names);

	return cy_is_gone(r) ? 0 : r;
}

int cy_cg_walk(const char *dir, int (*visit)(const char *dir, void *context), void *context)
{
	CY_AUTO_BUF struct cy_buf names = {};
	int r = list_folders(dir, &names);

	if (cy_is_gone(r))
		return 0;

	cy_for_each_name(name, &names)
		r = r ?: cy_cg_walk(CY_JOIN(dir, name), visit, context);
	return r ?: visit(dir, context);
}

struct listing {
	const char *file;
	struct cy_pids *pids;
};

static int list_one(const char *dir, void *context)
{
	const struct listing *listing = context;
	int r = cy_pids_read(listing->pids, dir, listing->file);

	/* The processes of a threaded cgroup are listed by the domain above it. */
	return cy_is_gone(r) || r == -EOPNOTSUPP ? 0 : r;
}

int cy_cg_members(const char *dir, const char *file, struct cy_pids *pids)
{
	return cy_cg_walk(dir, list_one, &(struct listing){ file, pids });
}

static int remove_one(const char *dir, void *context)
{
	return rmdir(dir) < 0 && !cy_is_gone(-errno) ? -errno : 0;
}

int cy_cg_remove(const char *dir)
{
	return remove_one(dir, nullptr) < 0 ? cy_cg_walk(dir, remove_one, nullptr) : 0;
}

int cy_refused(struct cy_error *err, int r, const char *format, ...)
{
	/* The others would tell the writer that the request was malformed, or not theirs to make.
	 */
	bool tells = r == -EBUSY || r == -ENOSPC || r == -ESRCH || r == -ENOMEM || r == -EMFILE ||
		     r == -ENFILE || r == -EAGAIN || r == -EIO;
	char what[sizeof(err->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);
	return cy_fail(err, tells ? -r : EOPNOTSUPP, "cannot %s: %s", what, strerror(-r));
}
