cpuyard.conf(5) "cpuyard"

# NAME

cpuyard.conf - the settings of cpuyardd

# SYNOPSIS

_/etc/cpuyard.conf_

# DESCRIPTION

An INI file with all settings of *cpuyardd*(8). It is applied whole or not at
all: at start if it has changed, on SIGHUP, or by *cpuyard apply*. A key that it
leaves out has its default, and a queue that it leaves out is removed. The
mount's _config_ prints the settings in force in the same form, and each key is
also a file under _node/_ or _queues/_.

Keys and keywords are read in any case, and *#* starts a comment. *cpuyard*(7)
describes amounts and lists. Each key below is given with its default.

# THE [node] SECTION

*cpus* = auto
	The CPUs to manage, as a list. By default all that are online and allowed.

*housekeeping* = auto
	CPUs that are always in a pool and never owned. By default the first core.

*capacity.mb* = auto
	The memory that the root queue holds. By default the machine's, less huge
	pages.

*preemption* = on
	With *observe*, every figure is worked out but nothing is taken.

*shield* = on
	Keep every other user task off owned cores. With *off*, only cpuyard's own
	containers are kept off.

*irqs* = leave
	With *steer*, movable interrupts and unbound kernel work stay off exclusive
	cores.

# [queue PATH] SECTIONS

_PATH_ is such as *web* or *batch/etl*, or *root*. Only leaves hold containers.

*capacity* = 1w
	The guarantee, out of the parent's: a weight (*2w*), a percentage (*40%*) or
	amounts (*vcores=8 memory=16G*). Among siblings, amounts come first,
	percentages divide the remainder, and weights what is then left.

*max_capacity* = 100%
	The ceiling, out of the parent's: a percentage or amounts.

*max_allocation.vcores*, *max_allocation.mb* = inherit
	The largest single container.

*max_containers* = none
	The most containers in this queue and below, pending ones included.

*max_per_user.vcores*, *max_per_user.mb* = none
	What one submitter other than root may hold here.

*preemption* = inherit
	What may happen to its containers while it holds more than its fair share:
	*demote* (the root's default) to idle priority until there is room again,
	*kill*, or *off*.

*grace* = inherit
	Notice before that, such as *500ms*; *0s* at the root. Under *kill*, SIGTERM
	comes at its start.

*state* = running
	A *stopped* queue, and all below it, admits nothing new.

*submitters* = inherit
	Who besides root may place their own processes here: a list such as
	*alice,@ops,ns:prod*, or \* for everyone; *nobody* at the root.

*modes* = inherit
	The modes that a placement here may ask for; all four at the root.

*max_rt_priority* = inherit
	The highest real-time priority that it may ask for; 0 at the root.

# [placement ID] SECTIONS

A standing placement, with the keys of *cpuyard*(7). It outlasts its processes
and reboots, and takes up its *cgroup* whenever that appears.

# EXAMPLES

```
[queue web]
capacity = 60%

[queue batch]
capacity = 40%
modes = share,any

[placement cache]
queue = web
mode = exclusive
vcores = 2
cgroup = /system.slice/memcached.service
```

# SEE ALSO

*cpuyard*(1), *cpuyard*(7), *cpuyardd*(8)
