cpuyardd(8) "cpuyard"

# NAME

cpuyardd - give services cores of their own, and batch work the rest

# SYNOPSIS

*cpuyardd* [_OPTION_...] [_MOUNT_]

# DESCRIPTION

*cpuyardd* divides a machine's CPUs and memory among containers and queues, and
enforces that with cgroups, v1 or v2. Its interface is a FUSE file system, which
*cpuyard*(7) describes, mounted on _MOUNT_ (by default _/run/cpuyard_).

It stays in the foreground and logs to standard error. It is ready once
_MOUNT/status_ can be read, and tells systemd so. It moves no task until someone
asks for a placement. It needs Linux 5.15 or later.

# OPTIONS

*--config* _FILE_
	Settings to start from; see *cpuyard.conf*(5). By default
	_/etc/cpuyard.conf_, if that exists. At start it is applied only if it has
	changed since it last was, so later changes through the mount stay.

*--state* _DIR_
	Where settings and placements are remembered, by default
	_/var/lib/cpuyard_. A folder serves one daemon.

*--cgroup* _PATH_
	The subtree to govern, created if need be. By default _/_, the whole
	machine. Outside it, only processes that a placement names are touched.

*--simulate* _TOPOLOGY_
	Decide for the machine in an hwloc XML file or synthetic description, and
	enforce nothing. This needs no root, and uses no config file or state
	unless those options are given.

*--reset*
	Give back all that was granted, leave the machine as it was before, and
	exit. Settings are kept. Stop the daemon first, and give the same *--state*
	and *--cgroup*.

*--help*, *--version*
	Print the usage or the release.

# SIGNALS

*SIGTERM*
	Unmount and exit with 0. Running containers keep their cores, and the next
	start picks them up, as it does after a crash.

*SIGHUP*
	Apply the config file. A bad one changes nothing.

# FILES

_/var/lib/cpuyard/journal_
	All that is remembered. If it is found damaged, it is kept as
	_journal.damaged.N_ and what can be read of it is used.

# EXAMPLES

Try a two-socket machine, as any user:

```
cpuyardd --simulate 'pack:2 numa:1 l3:1 core:8 pu:2' /tmp/yard
```

# SEE ALSO

*cpuyard*(1), *cpuyard.conf*(5), *cpuyard*(7), *cgroups*(7), *cpuset*(7)
