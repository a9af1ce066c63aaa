AM_CPPFLAGS = -include config.h -I$(top_srcdir) $(HWLOC_CFLAGS)
AM_CFLAGS = -std=gnu23 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla \
	-Wmissing-prototypes -Wstrict-prototypes -Wwrite-strings \
	-Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

bin_PROGRAMS =
sbin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
TESTS =
EXTRA_DIST =
CLEANFILES =

# What a program links to use a layer, and with it all the layers below.
POLICY_LIBS = libpartitioner.a libcores.a libtopology.a libcommon.a $(HWLOC_LIBS) $(NUMA_LIBS)
ENFORCE_LIBS = libenforce.a libjournal.a $(POLICY_LIBS)

include common/Makemodule.am
include topology/Makemodule.am
include partitioner/Makemodule.am
include journal/Makemodule.am
include enforce/Makemodule.am
include fusefs/Makemodule.am
include daemon/Makemodule.am
include cli/Makemodule.am
include tests/Makemodule.am
include bench/Makemodule.am
include packaging/Makemodule.am
