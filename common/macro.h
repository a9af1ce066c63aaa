/* The few macros that every module uses. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define CY_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CY_PRINTF(format_at, args_at) [[gnu::format(printf, format_at, args_at)]]
#define cy_container_of(pointer, type, member) \
	((type *)((char *)(pointer) - offsetof(type, member)))

/* Calls a function with the variable's address when the variable goes out of scope. */
#define CY_AUTO(function) [[gnu::cleanup(function)]]
#define CY_AUTO_FREE CY_AUTO(cy_freep)
#define CY_AUTO_CLOSE CY_AUTO(cy_closep)

/* Moves a pointer out of its variable, which then frees nothing. */
#define CY_TAKE(pointer)                            \
	({                                          \
		typeof(pointer) taken_ = (pointer); \
		(pointer) = nullptr;                \
		taken_;                             \
	})

#define CY_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline void cy_freep(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cy_closep(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

static inline int cy_take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* nullptr equals only nullptr. */
static inline bool cy_streq(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* What follows the prefix, or nullptr if the text does not start with it. */
static inline const char *cy_skip_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : nullptr;
}
