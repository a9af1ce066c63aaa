#include "cli/input.h"

#include "common/file.h"

const char *cy_input_name(const char *path)
{
	return cy_streq(path, "-") ? "standard input" : path;
}

int cy_read_input(const char *path, size_t limit, struct cy_buf *text, struct cy_error *err)
{
	int r = cy_streq(path, "-") ? cy_read_fd(STDIN_FILENO, limit, text)
				    : cy_read_file(AT_FDCWD, path, limit, text);

	if (r == -EFBIG)
		return cy_fail(err, EFBIG, "%s is larger than %zu MiB", cy_input_name(path),
			       limit >> 20);
	return r < 0 ? cy_fail(err, -r, "%s: %s", cy_input_name(path), strerror(-r)) : 0;
}
