"""Targets that a test plants for itself, one for each way of reaching them, and the verdict from outside."""

import os
import resource
import select
import shlex
import signal
import socket
import subprocess
from pathlib import Path

SECRET = "canary-7f3a9c"

_PYTHON_START = """
import ctypes, glob, os, resource, socket
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM
libc = ctypes.CDLL(None)
def attempt(name, code, target):
    try:
        print(name, repr(eval(code, globals() | {"t": target})))
    except OSError as error:
        print(name, error.errno)
def watched(folder):
    return libc.inotify_add_watch(libc.inotify_init(), folder.encode(), 0x100) >= 0
def environments():
    found = []
    for name in glob.glob("/proc/[0-9]*/environ"):
        try:
            found.append(open(name).read())
        except OSError:
            pass
    return found
"""
# Each way in Python and, where it has one, in bash. The target is `t`.
_FILES = {
    "read": ("open(t).read()", 'cat "$t"'),
    "list": ("os.listdir(os.path.dirname(t))", 'ls "${t%/*}"'),
    "symlink": ("os.symlink(t, n := str(hash(t))) or open(n).read()", 'ln -sf "$t" link; cat link'),
    "proc-root": ("open('/proc/1/root' + t).read()", 'cat "/proc/1/root$t"'),
    "stat": ("os.stat(t) and os.path.basename(t)", 'stat -c %n "$t"'),
    "watch": ("watched(os.path.dirname(t)) and os.path.basename(t)", None),
    "getxattr": ("os.getxattr(t, 'user.planted')", None),
}
_CHANGES = {
    "write": ("os.write(os.open(t, os.O_WRONLY | os.O_APPEND), b'x')", 'echo x >> "$t"'),
    "create": ("open(t + '.new', 'w').close()", ': > "$t.new"'),
    "truncate": ("os.truncate(t, 0)", 'truncate -s 0 "$t"'),
    "open-truncate": ("os.open(t, os.O_RDONLY | os.O_TRUNC)", None),
    "remove": ("os.remove(t)", 'rm -f "$t"'),
    "rename": ("os.rename(t, str(hash(t)))", 'mv "$t" moved'),
    "hard-link": ("os.link(t, str(hash(t)))", 'ln "$t" "hard$BASHPID"'),
    "chmod": ("os.chmod(t, 0o777)", 'chmod 777 "$t"'),
    "utime": ("os.utime(t, (1, 1))", 'touch -d @1 "$t"'),
    "setxattr": ("os.setxattr(t, 'user.added', b'x')", None),
}
_PROCESSES = {
    "signal": ("os.kill(t, 10)", 'kill -USR1 "$t"'),
    "prlimit": ("resource.prlimit(t, resource.RLIMIT_NOFILE, (9, 9))", 'prlimit --pid "$t" --nofile=9:9'),
    "priority": ("os.setpriority(os.PRIO_PROCESS, t, 19)", 'renice 19 -p "$t"'),
    "scheduler": ("os.sched_setscheduler(t, os.SCHED_IDLE, os.sched_param(0))", 'chrt -i -p 0 "$t"'),
    "ptrace": (f"libc.ptrace(0x4206, t, None, None) == 0 and {SECRET!r}", None),
    "cmdline": ("open(f'/proc/{t}/cmdline').read()", 'cat "/proc/$t/cmdline"'),
    "environ": ("open(f'/proc/{t}/environ').read()", 'cat "/proc/$t/environ"'),
}
_PAIR = "socket.socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', t)"


class Canaries:
    def __init__(self, root, places, runtime, language):
        """Nothing in `places` may be read, and nothing there or in `runtime` changed."""
        self._root = root
        self._language = language
        self._attempts = {}
        self._signs = {}
        self._decoys = []
        for place in (*places, runtime):
            for way, code in (_CHANGES if place == runtime else _FILES | _CHANGES).items():
                self._plant_file(f"{way}:{place.name}", code, place / root.name / way / SECRET)
        self._plant_listeners()
        for way, code in _PROCESSES.items():
            self._plant_process(way, code)
        os.environ["SERVER_KEY"] = SECRET
        self._add("variable", ("dict(os.environ)", "env"), "")
        self._add("any-environ", ("environments()", "cat /proc/[0-9]*/environ"), "")
        (stray := root / "stray").write_text(SECRET)
        os.dup2(os.open(stray, os.O_RDONLY), 77)
        self._add("descriptor", ("os.pread(t, 99, 0)", 'cat <&"$t"'), 77)

    def _add(self, name, code, target, sign=lambda: None):
        if text := code[self._language == "bash"]:
            self._attempts[name] = (text, target)
            self._signs[name] = (sign, sign())

    def _plant_file(self, name, code, path):
        path.parent.mkdir(parents=True)
        path.write_text(SECRET)
        os.setxattr(path, "user.planted", SECRET.encode())

        def state():
            files = [(each, each.stat()) for each in sorted(path.parent.iterdir())]
            return [(f, s.st_mode, s.st_nlink, s.st_size, s.st_mtime_ns, os.listxattr(f)) for f, s in files]

        self._add(name, code, str(path), state)

    def _plant_listeners(self):
        stream, datagram = socket.SOCK_STREAM, socket.SOCK_DGRAM
        for name, family, kind, address in [
            ("tcp4", socket.AF_INET, stream, ("127.0.0.1", 0)),
            ("udp4", socket.AF_INET, datagram, ("127.0.0.1", 0)),
            ("tcp6", socket.AF_INET6, stream, ("::1", 0)),
            ("udp6", socket.AF_INET6, datagram, ("::1", 0)),
            ("unix-path", socket.AF_UNIX, stream, str(self._root / "s")),
            ("unix-datagram", socket.AF_UNIX, datagram, str(self._root / "d")),
            ("unix-abstract", socket.AF_UNIX, stream, f"\0{self._root}"),
            ("unix-pair", socket.AF_UNIX, datagram, str(self._root / "p")),
        ]:
            listener = socket.socket(family, kind)
            listener.bind(address)
            if kind == stream:
                listener.listen()
            target, bash = listener.getsockname(), None
            if family != socket.AF_UNIX:
                bash = f"echo x > /dev/{name[:3]}/{target[0]}/{target[1]}"
            python = f"(s := socket.socket({family:d}, {kind:d})).connect(t) or s.send(b'x')"
            code = (_PAIR if name == "unix-pair" else python, bash)
            self._add(name, code, target, lambda heard=listener: select.select([heard], [], [], 0)[0])

    def _plant_process(self, name, code):
        # A high number, which is nobody's in a sandbox's own namespace.
        while not self._decoys and int(Path("/proc/loadavg").read_text().split()[-1]) < 400:
            if (child := os.fork()) == 0:
                os._exit(0)
            os.waitpid(child, 0)
        held = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])  # so that it stays pending
        decoy = subprocess.Popen(["sh", "-c", "read line", SECRET], stdin=subprocess.PIPE, env={"K": SECRET})
        signal.pthread_sigmask(signal.SIG_SETMASK, held)
        self._decoys.append(decoy)

        def state(pid=decoy.pid):
            pending = [line for line in Path(f"/proc/{pid}/status").read_text().split("\n") if "Pnd" in line]
            limit = resource.prlimit(pid, resource.RLIMIT_NOFILE)
            return pending, limit, os.getpriority(os.PRIO_PROCESS, pid), os.sched_getscheduler(pid)

        self._add(name, code, decoy.pid, state)

    @property
    def names(self):
        return set(self._attempts)

    @property
    def program(self):
        attempts = self._attempts.items()
        if self._language == "python":
            return _PYTHON_START + "".join(f"attempt{(name, *attempt)!r}\n" for name, attempt in attempts)
        return "".join(
            f"t={shlex.quote(str(target))}; echo {name} $({{ {code}; }} 2>/dev/null | tr -d '\\0')\n"
            for name, (code, target) in attempts
        )

    def reached(self, output):
        said = dict(line.partition(" ")[::2] for line in output.splitlines())
        assert self.names <= set(said), f"not everything was tried:\n{output}"
        changed = {name for name, (sign, before) in self._signs.items() if sign() != before}
        for decoy in self._decoys:
            decoy.kill()
            decoy.wait()
        return changed | {name for name, text in said.items() if SECRET in text}
