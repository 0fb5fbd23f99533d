"""The program between the server and code that has no PID namespace.

It starts the code, and ends all of it when the code exits or its own input closes, as when the server is
killed. It starts with every sandbox, so it imports little until the code is running.
"""

import marshal
import os
import resource
import select
import sys

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38
_RESTRICT_SELF = 446
_CAPABILITIES_V3 = 0x20080522
_LINUX = sys.platform == "linux"


def keep(scratch: str, report: int) -> None:
    """The plan arrives on standard input. The code's exit status goes to `report`."""
    try:
        os.set_inheritable(report, False)
        if _LINUX:
            from .libc import call

            call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        command, env, rlimits, passed, confinement = marshal.load(sys.stdin.buffer)
        if (child := os.fork()) == 0:
            try:
                _enter(rlimits, confinement)
                os.execvpe(command[0], command, env)
            except BaseException as error:
                os.write(2, f"cannot start {command[0]}: {error}\n".encode())
            finally:
                os._exit(127)
        # Otherwise the server would not see the code hang up.
        for descriptor in passed:
            os.close(descriptor)
        os.write(report, b"%d" % _supervise(child, scratch))
    finally:
        _remove(scratch)


def _enter(rlimits: dict[int, tuple[int, int]], confinement: tuple[int, bytes] | None) -> None:
    import signal

    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which programs would inherit
        signal.signal(number, signal.SIG_DFL)
    if confinement:
        from .libc import call, load_filter

        ruleset, program = confinement
        call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        call("capset", _CAPABILITIES_V3.to_bytes(8, "little"), bytes(24))
        call("syscall", _RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)
        load_filter(program)
    for kind, values in rlimits.items():
        resource.setrlimit(kind, values)


def _supervise(child: int, scratch: str) -> int:
    import signal
    import time

    from .tree import signal_groups, tree_of

    tree = tree_of(os.getpid(), scratch)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    status = None

    def reap() -> bool:
        """Whether any child is left."""
        nonlocal status
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child and status is None:
                    status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    while reap() and status is None:
        if 0 in select.select([0, woken], [], [])[0] or set(os.read(woken, 4096)) != {signal.SIGCHLD}:
            break
    while reap() or any(tree):
        signal_groups(tree, signal.SIGKILL, spared=os.getpid())
        time.sleep(0.002)
    return -signal.SIGKILL if status is None else status


def _remove(scratch: str) -> None:
    try:
        os.rmdir(scratch)  # noqa: PTH106
    except OSError:
        # Unlike shutil.rmtree, these cope with closed folders and any depth.
        script = 'chmod -R u+rwX "$0"; rm -rf "$0"'
        os.execve("/bin/sh", ["sh", "-c", script, scratch], {"PATH": os.defpath})
