"""The real cron daemon and `crontab`, in mount namespaces where their files are a test's own.

They need Debian's cron and libfaketime, and a root that may set a job's groups.
"""

import os
import shlex
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

_SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
# The machine's own rules may want an audit session, or read the machine's environment.
_PAM = "".join(f"{step} required pam_permit.so\n" for step in ("auth", "account", "session"))


class Cron:
    def __init__(self, folder, home):
        self.programs = folder / "bin"
        """Put this first on PATH, for a `crontab` that edits this daemon's table."""
        self._folder, self._daemon = folder, None
        own = {
            "/var/spool/cron": None,
            "/etc/cron.d": None,
            "/run": None,
            "/etc/crontab": "",
            "/etc/pam.d/cron": _PAM,
            "/etc/passwd": f"root:x:0:0::{home}:/bin/sh\n",
            "/etc/group": "root:x:0:\ncrontab:x:0:\n",
        }
        mounts = []
        self.programs.mkdir(parents=True)
        for target, text in own.items():
            source = folder / target.strip("/").replace("/", "-")
            source.mkdir() if text is None else source.write_text(text)
            mounts.append(shlex.join([_program("mount"), "-n", "--bind", str(source), target]))
        (folder / "var-spool-cron/crontabs").mkdir(mode=0o1730)
        # If a mount fails, the program is not run, so it never sees the machine's own table.
        inside = " && ".join([*mounts, 'exec "$@"'])
        self._enter = [_program("unshare"), "--mount", "/bin/sh", "-c", inside, "sh"]
        crontab = self.programs / "crontab"
        command = shlex.join([*self._enter, _program("crontab")])
        crontab.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        crontab.chmod(0o755)

    def start_just_before(self, time_of_day):
        """Start the daemon with its clock two seconds short of HH:MM. Jobs have the real one."""
        self.stop()
        moment = time.strptime(f"2030-01-15 {time_of_day}", "%Y-%m-%d %H:%M")
        shown = time.strftime("@%Y-%m-%d %H:%M:%S", time.localtime(time.mktime(moment) - 2))
        library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None)
        assert library, "Install libfaketime, as .ci/run does."
        clock = ["/usr/bin/env", f"LD_PRELOAD={library}", f"FAKETIME={shown}"]
        self._daemon = subprocess.Popen(
            [*self._enter, *clock, _program("cron"), "-f"], env={"PATH": _SYSTEM_PATH}
        )

    def is_running_a_job(self):
        assert self._daemon.poll() is None, "cron has ended."
        children = psutil.Process(self._daemon.pid).children()
        try:
            return any(child.children() for child in children)
        except psutil.NoSuchProcess:
            return False

    def stop(self):
        if self._daemon:
            self._daemon.terminate()
            self._daemon.wait()
            # libfaketime removes these only when its program ends by itself.
            for name in ("faketime_shm", "sem.faketime_sem"):
                Path(f"/dev/shm/{name}_{self._daemon.pid}").unlink(missing_ok=True)
            self._daemon = None


@contextmanager
def real_cron(folder, home):
    """Yield a Cron that is not yet started, and whose jobs have `home` as their HOME."""
    may_set_groups = Path("/proc/self/setgroups").read_text().strip() == "allow"
    assert os.geteuid() == 0, "cron needs root."
    assert may_set_groups, "cron starts no job under `unshare -r`. Run this test as root."
    cron = Cron(folder, home)
    try:
        yield cron
    finally:
        cron.stop()


def _program(name):
    found = shutil.which(name, path=_SYSTEM_PATH)
    assert found, f"Install {name}, as .ci/run does."
    return found
