"""The system call filters, as classic BPF. What no rule names is allowed."""

import errno
import os
import socket
import stat
import struct

from citebag.code.sandbox.syscalls import ARCHITECTURES, NEWEST, NUMBERS

_LOAD, _AND, _EQUAL, _ABOVE, _ANY_BIT, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x45, 0x06
_ALLOW, _ERRNO, _KILL = 0x7FFF0000, 0x00050000, 0x80000000
_NEW_NAMESPACES = 0x7E020000
_TIOCSTI, _TIOCLINUX, _FIOSETOWN, _SIOCSPGRP = 0x5412, 0x541C, 0x8901, 0x8902
# FS_IOC_SETFLAGS, FSSETXATTR, SETVERSION and ENABLE_VERITY change a file through a read-only descriptor.
_FILE_ATTRIBUTES = (0x40086602, 0x401C5820, 0x40087602, 0x40806685)
_F_SETOWN, _F_SETOWN_EX, _PR_SET_DUMPABLE = 8, 15, 4


def _step(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value & 0xFFFFFFFF)


def _argument(index: int) -> bytes:
    """Its low half, which is all that the kernel reads of an int."""
    return _step(_LOAD, 16 + 8 * index)


class _Filter:
    """Rules are tried in order, and the first that refuses a call decides."""

    def __init__(self) -> None:
        machine = os.uname().machine
        if machine not in ARCHITECTURES or struct.calcsize("P") != 8:
            raise OSError(f"there is no system call filter for this Python on {machine}")
        self._column = list(ARCHITECTURES).index(machine)
        self.program = b"".join(
            [
                *(_step(_LOAD, 4), _step(_EQUAL, ARCHITECTURES[machine], 1), _step(_RETURN, _KILL)),
                # Calls newer than these rules, and the x32 ones.
                *(_step(_LOAD, 0), _step(_ABOVE, NEWEST, 0, 1), _step(_RETURN, _ERRNO | errno.ENOSYS)),
            ]
        )

    def _rule(self, names: str, test: list[bytes], error: int) -> None:
        """The test falls through to refuse the call, and jumps one step further to go on."""
        body = [*test, _step(_RETURN, _ERRNO | error), *([_step(_LOAD, 0)] if test else [])]
        for name in names.split():
            if (number := NUMBERS[name][self._column]) is not None:
                self.program += _step(_EQUAL, number, 0, len(body)) + b"".join(body)

    def refuse(self, names: str, error: int = errno.EPERM) -> None:
        self._rule(names, [], error)

    def refuse_bits(self, names: str, index: int, bits: int) -> None:
        self._rule(names, [_argument(index), _step(_ANY_BIT, bits, 0, 1)], errno.EPERM)

    def refuse_values(self, names: str, index: int, *values: int) -> None:
        for value in values:
            self._rule(names, [_argument(index), _step(_EQUAL, value, 0, 1)], errno.EPERM)

    def allow_only(self, names: str, index: int, *values: int, mask: int = -1) -> None:
        tests = [_step(_EQUAL, value, len(values) - place) for place, value in enumerate(values)]
        self._rule(names, [_argument(index), _step(_AND, mask), *tests], errno.EPERM)

    def finish(self) -> bytes:
        return self.program + _step(_RETURN, _ALLOW)


def _common() -> _Filter:
    rules = _Filter()
    rules.refuse("ptrace process_vm_readv process_vm_writev pidfd_getfd keyctl add_key request_key syslog")
    rules.refuse("bpf perf_event_open userfaultfd io_uring_setup io_uring_enter io_uring_register")
    rules.refuse("mount umount2 pivot_root setns unshare open_by_handle_at open_tree fsopen fspick")
    rules.refuse_bits("clone", 0, _NEW_NAMESPACES)
    rules.refuse_values("ioctl", 1, _TIOCSTI, _TIOCLINUX)
    # A filter cannot read these calls' arguments. On ENOSYS, callers use the older ones.
    rules.refuse("clone3 openat2", errno.ENOSYS)
    # These would hold memory that no process is charged for, or take disk faster than the watch looks.
    rules.refuse("memfd_create memfd_secret shmget shmat shmctl mq_open mq_unlink", errno.ENOSYS)
    rules.refuse("msgget msgsnd msgrcv msgctl semget semop semtimedop semctl", errno.ENOSYS)
    rules.refuse("fallocate", errno.EOPNOTSUPP)
    rules.refuse_values("prctl", 0, _PR_SET_DUMPABLE)  # would hide a process's files from the watch
    # A set-user-ID program in the workspace would lend the user's rights to whoever runs it.
    rules.refuse_bits("chmod fchmod creat mknod", 1, stat.S_ISUID)
    rules.refuse_bits("fchmodat fchmodat2 open mknodat", 2, stat.S_ISUID)
    rules.refuse_bits("openat", 3, stat.S_ISUID)
    return rules


def for_bubblewrap() -> bytes:
    rules = _common()
    rules.allow_only("socket socketpair", 0, socket.AF_UNIX, socket.AF_INET, socket.AF_INET6)
    return rules.finish()


def for_landlock(keeper: int) -> bytes:
    """With no namespaces, the filter must also close what Landlock leaves open."""
    rules = _common()
    rules.refuse("socket connect bind")
    rules.allow_only("socketpair", 0, socket.AF_UNIX)
    rules.allow_only("socketpair", 1, socket.SOCK_STREAM, mask=0xF)  # a datagram pair can send to any path

    rules.allow_only("prlimit64 sched_setaffinity sched_setparam sched_setscheduler sched_setattr", 0, 0)
    rules.allow_only("setpriority", 0, os.PRIO_PROCESS)
    rules.allow_only("setpriority", 1, 0)
    rules.refuse("ioprio_set migrate_pages move_pages")
    # Before ABI 6 signals are not confined. At least the keeper is safe, and nothing can be sent to everyone.
    rules.refuse_values(
        "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_open", 0, keeper, -keeper, -1
    )
    rules.refuse_values("fcntl", 1, _F_SETOWN, _F_SETOWN_EX)
    rules.refuse_values("ioctl", 1, _FIOSETOWN, _SIOCSPGRP, *_FILE_ATTRIBUTES)

    # Neither layer can tell these apart by path. An error would break cp and tar, so they succeed idly.
    rules.refuse("chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat", 0)
    rules.refuse("utime utimes futimesat utimensat setxattr lsetxattr fsetxattr setxattrat", 0)
    rules.refuse("removexattr lremovexattr fremovexattr removexattrat file_setattr", 0)
    rules.refuse("getxattr lgetxattr getxattrat listxattr llistxattr listxattrat", errno.EOPNOTSUPP)
    rules.refuse("inotify_add_watch fanotify_init")  # would report the names of files in any folder
    return rules.finish()
