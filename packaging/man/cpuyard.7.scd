cpuyard(7) "cpuyard"

# NAME

cpuyard - the files through which CPUs are asked for and watched

# DESCRIPTION

*cpuyardd*(8) mounts these files on _/run/cpuyard_. A write that succeeds is in
force in the kernel and survives a crash of the daemon. One that fails has
changed nothing, and _last_error_ has the reason.

```
cd /run/cpuyard
echo "mode=exclusive vcores=2 pid=4242" >placements/web || cat last_error
cat containers/web/cpus
rm placements/web
```

# FILES

_placements/ID_
	What is asked for. Create it to ask, write to it to change the keys that the
	write names, and remove it to let go, which kills nothing. A placement ends
	by itself when its last process exits.

_containers/ID/_
	What was given: _state_, _reason_, _cpus_, _mems_, _isolation_, _procs_, and
	what it is charged and uses.

_queues/_
	The root queue. *mkdir* and *rmdir* make and remove those beneath. Each has
	the settings of *cpuyard.conf*(5) as files, and figures such as
	_guaranteed.vcores_, _deficit.vcores_ and _utilization.mb_.

_node/_, _pools/_
	The machine's settings and figures, and the shared CPUs of each NUMA node.

_status_, _snapshot.json_, _metrics.prom_
	The whole at one instant: for people, for programs, and for Prometheus.

_overview.json_
	The part of the snapshot that *cpuyard map* draws.

_events_
	A numbered line for each change or refusal. *tail -f* follows it.

_explain_
	Write a placement, and read what would happen.

_config_, _config.check_
	All settings. Renaming a file such as _config.tmp_ over _config_ replaces
	them; writing to _config.check_ and reading it shows what would change.

# MODES

*exclusive*
	Cores of its own, on which nothing else runs.

*reserved*
	Cores of its own, which *any* containers use while it is idle.

*share*
	The unowned CPUs of a NUMA node, shared in proportion to vcores.

*any*
	All pools and reserved cores, at idle priority. It is charged no vcores.

# KEYS OF A PLACEMENT

Pairs are separated by white space. The default comes first.

*queue*=default|_PATH_
	The leaf queue that pays.

*mode*=share|exclusive|reserved|any
	See above.

*vcores*=1|_N_
	Hardware threads; a whole number for owned cores.

*memory*=0|_SIZE_
	Charged to the queue, and the limit of a cgroup that cpuyard makes.

*membind*=auto|yes|no
	Bind memory to the nodes of its CPUs. *auto* does if it owns cores and names
	*memory*.

*pid*=_PID_,...
	Move these processes in, with their threads and descendants.

*cgroup*=_PATH_|self
	Govern this cgroup where it is, as suits containers and systemd units.

*keep*=no|yes
	Make it a standing placement, which is part of the settings.

*wait*=no|yes
	With no room, stay pending rather than be refused.

*numa*=local|any|_LIST_
	*local* spans no more nodes than it would on an empty machine, *any* as few
	as there is room in now.

*smt*=whole|off|split
	Round up to whole cores; use one thread of each core and pay for all; or
	take exactly *vcores* threads.

*near*=_DEVICE_
	Use the NUMA node of a device, such as eth0.

*kind*=auto|performance|efficiency
	The kind of core, on hybrid CPUs.

*cpus*=auto|_LIST_
	Exactly these CPUs.

*isolated*=no|yes
	Take CPUs from the kernel's isolcpus.

*within*=none|_ID_
	Run on the cores of that placement, at its expense.

*limit*=none|_N_
	A hard cap in vcores, for *share* and *any*.

*priority*=0|_N_
	Within a queue, higher is served first and preempted last.

*preemptible*=auto|yes|no
	With *no*, it is granted only within the queue's guarantee and never taken.
	*auto* is *no* for owned cores that fit the guarantee.

*rt_priority*=0|_1-99_
	Run under SCHED_FIFO, on owned cores.

*owner*=_USER_|ns:_NAME_
	For root: decide as if this submitter had asked.

# VALUES

Vcores are exact to a thousandth: *0.5* or *500m*. Sizes take *K*, *M*, *G* or
*T*, all powers of 1024; a bare number is MiB in a _.mb_ file and is refused
elsewhere. Lists of CPUs and nodes are the kernel's: *0-3,8*.

# ERRORS

*EINVAL*
	Malformed, ambiguous or contradictory.

*ERANGE*
	It can never be granted under these settings.

*EDQUOT*, *ENOSPC*
	A queue or user is at its limit now; the node has no room now.

*ENOENT*, *ESRCH*, *ESTALE*
	No such queue, cgroup or device; no such process; the placement has ended.

*EACCES*
	Not this user's to do, or the queue does not allow it.

*EBUSY*, *ENOTEMPTY*
	The queue or cgroup is in use.

*EOPNOTSUPP*
	This kernel cannot enforce it.

*EFBIG*
	Past a limit on size or number.

# SEE ALSO

*cpuyard*(1), *cpuyard.conf*(5), *cpuyardd*(8)
