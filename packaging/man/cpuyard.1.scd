cpuyard(1) "cpuyard"

# NAME

cpuyard - ask cpuyardd for CPUs, and see who has them

# SYNOPSIS

*cpuyard* [*--mount* _DIR_] _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

*cpuyard* is the client of *cpuyardd*(8). It works through the daemon's mounted
files, so a script can do all that it does. *cpuyard*(7) describes those files,
and the _KEY_=_VALUE_ pairs of a placement.

# COMMANDS

*run* [*id=*_ID_] [*timeout=*_TIME_] [_KEY_=_VALUE_...] *--* _COMMAND_...
	Place this process, then become _COMMAND_. The placement ends when its last
	process exits. With *wait=yes* the command starts once there is room;
	*timeout=* bounds the wait, and Ctrl-C withdraws the request.

*wait* _ID_
	Return when a pending placement runs. Fail if it goes away.

*explain* _KEY_=_VALUE_...
	Say what a placement would get and whom it would preempt, or why it would
	be refused. Nothing changes.

*map* [*--watch*]
	Draw the machine's nodes, caches and cores with their owners and load, then
	the queues. *--watch* draws again every second.

*apply* [*--check*] _FILE_
	Replace all settings with those in _FILE_, or none if any is wrong; see
	*cpuyard.conf*(5). *--check* only shows what would change.

*import* [*--cluster* vcores=_N_,memory=_SIZE_] _FILE_
	Print a YARN _capacity-scheduler.xml_ or _fair-scheduler.xml_ as settings,
	and name on standard error what is dropped. Absolute capacities are shares
	of a cluster, so they need its size.

*hook* [_KEY_=_VALUE_...]
	The OCI hook for the createRuntime and poststop stages. It places a
	container by its annotations: *cpuyard.queue*, *cpuyard.mode* and so on. A
	container without any is left alone, unless pairs are given here, which are
	defaults for every container.

*runtime* [_KEY_=_VALUE_...] [runc|crun|_PATH_] _ARGUMENT_...
	Stand in for runc or crun and add the hook, for engines that have no hook
	folder, such as Docker and containerd. For those that take a path and no
	arguments, *cpuyard-runc* and *cpuyard-crun* do the same.

*doctor* [*--root* _DIR_]
	Say what on this machine will hurt latency or isolation, and how to mend it.
	It needs no daemon and changes nothing. With *--root* it looks at the _/proc_
	and _/sys_ under _DIR_.

# OPTIONS

*--mount* _DIR_
	Where the daemon is mounted. By default *$CPUYARD_MOUNT*, or _/run/cpuyard_.

*--help*, *--version*
	Print the usage, of one command if it is named, or the release.

# ENVIRONMENT

*CPUYARD_ID*, *CPUYARD_CPUS*
	Set by *run* for its command: the placement's ID and its CPUs.

*NO_COLOR*
	Turns off the colours of *map*.

# EXIT STATUS

0 on success, 1 on failure, and 2 for wrong usage. *run* exits with its
command's status, or with 125 if the placement is refused or times out, 126 if
the command cannot be executed, and 127 if it is not found.

# EXAMPLES

A service on two cores of its own, and a build on whatever is idle:

```
cpuyard run mode=reserved vcores=2 memory=4G -- memcached -u nobody &
cpuyard run mode=any -- make -j16
```

# SEE ALSO

*cpuyard.conf*(5), *cpuyard*(7), *cpuyardd*(8)
