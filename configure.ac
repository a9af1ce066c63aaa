AC_PREREQ([2.71])
AC_INIT([cpuyard], [0.1.0])
AC_CONFIG_SRCDIR([partitioner/model.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_MSG_CHECKING([whether $CC is new enough])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16 && __clang_major__ < 22
#error too old
#endif
int new_enough;
]])], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])
      AC_MSG_ERROR([$CC is too old: cpuyard needs GCC 16 or clang 22. Name one with CC=, as in CC=gcc-16])])
AM_PROG_AR
AC_PROG_RANLIB

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install it and run autoreconf again])])
PKG_PROG_PKG_CONFIG

dnl Everything that is missing is named at once, with its Debian package.
missing=
AC_DEFUN([CY_NEED], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"])])
CY_NEED([FUSE], [fuse3 >= 3.10], [libfuse3-dev])
CY_NEED([HWLOC], [hwloc >= 2.4], [libhwloc-dev])
CY_NEED([NUMA], [numa], [libnuma-dev])
CY_NEED([EVENT], [libevent_core >= 2.1], [libevent-dev])
CY_NEED([JANSSON], [jansson >= 2.13], [libjansson-dev])
CY_NEED([EXPAT], [expat], [libexpat1-dev])
AC_CHECK_HEADER([uthash.h], [], [missing="$missing uthash-dev"])
AS_IF([test -n "$missing"],
      [AC_MSG_ERROR([libraries are missing or too old. On Debian or Ubuntu: apt-get install$missing])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
		  [AC_MSG_WARN([cmocka is missing (libcmocka-dev), so make check will not work])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_CHECK_PROG([SCDOC], [scdoc], [scdoc])
AS_IF([test -z "$SCDOC"], [AC_MSG_WARN([scdoc is missing, so there will be no manual pages])])
AM_CONDITIONAL([HAVE_SCDOC], [test -n "$SCDOC"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_DEFINE([HASH_NONFATAL_OOM], [1], [A full hash table fails one request, not the daemon.])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
