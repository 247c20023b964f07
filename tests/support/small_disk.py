"""A real file system of a few megabytes, which only the commands run through it can see."""

import contextlib
import itertools
import os
import shlex
import subprocess
from pathlib import Path

from tests.support import needs


class SmallDisk:
    def __init__(self, path, options="size=4m,nr_inodes=200"):
        path.mkdir()
        self.path = path
        script = 'mount -t tmpfs -o "$1" none "$0" && echo mounted && read _'
        self._holder = subprocess.Popen(
            [needs.program("unshare"), "-rm", "sh", "-c", script, path, options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        if not self._holder.stdout.readline():
            needs.missing("user namespaces")
        pid = str(self._holder.pid)
        self.enter = [needs.program("nsenter"), "-U", "-m", "--preserve-credentials", "-t", pid]
        self.from_outside = Path(f"/proc/{pid}/root{path}")

    def fill(self, blocks=True, inodes=False):
        with contextlib.suppress(OSError), (self.from_outside / "filler").open("ab", 0) as file:
            while blocks:
                file.write(bytes(1 << 16))
        with contextlib.suppress(OSError):
            for number in itertools.count() if inodes else ():
                (self.from_outside / f"filler-{number}").touch()

    def free(self):
        for file in self.from_outside.glob("filler*"):
            os.unlink(file)

    def wrap(self, program, wrapper):
        """Write a script that runs the program where this disk is mounted."""
        inside = shlex.join([*self.enter, "sh", "-c", 'cd "$0" && exec "$@"'])
        wrapper.write_text(f'#!/bin/sh\nexec {inside} "$PWD" {shlex.quote(str(program))} "$@"\n')
        wrapper.chmod(0o755)

    def close(self):
        self.free()
        self._holder.communicate()
