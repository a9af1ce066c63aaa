#include "daemon/notify.h"

#include <sys/socket.h>
#include <sys/un.h>

void cy_notify(const char *state)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	CY_AUTO_CLOSE int fd = path ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;

	if (fd < 0 || strlen(path) >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, strlen(path));
	if (*path == '@')
		address.sun_path[0] = '\0';
	sendto(fd, state, strlen(state), MSG_NOSIGNAL | MSG_DONTWAIT, (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + strlen(path));
}

cy_usec cy_watchdog_interval(void)
{
	const char *timeout = getenv("WATCHDOG_USEC");
	int64_t usec;

	return timeout && cy_parse_int(timeout, 0, INT64_MAX, &usec, nullptr) == 0 ? usec / 3 : 0;
}
