"""Notes which code an attempt runs: the git commit, and a digest that sees uncommitted edits."""

import contextlib
import hashlib
import re
import subprocess
import time
from pathlib import Path

from hpt_orchestrator.model.placeholders import Values, launch_for, names_in
from hpt_orchestrator.model.records import Code
from hpt_orchestrator.model.study import Study

_SUFFIXES = (".py", ".sh", ".R", ".jl", ".js", ".c", ".cc", ".cpp", ".cu", ".h", ".rs", ".go")
_MOST_FILES = 2000
_LARGEST_FILE = 1 << 22
_LISTING_SECONDS = 5.0


def _git(folder: Path, *arguments: str) -> str:
    # Neither command reads file contents, and fsmonitor is the one hook that they could run.
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="surrogateescape")


class CodeWatch:
    """Watches the source files that git tracks where a study runs, and those its command names."""

    def __init__(self, study: Study) -> None:
        # With no values filled in, every trial names the same files.
        launch = launch_for(study, Values({}, study_dir=study.dir, declared=study.space.names))
        per_trial = set(names_in([study.workdir])) - {"study.dir"}
        self._folder = Path(study.dir if per_trial else launch.workdir)
        words = re.split(r"""[\s'";&|()=]+""", launch.display) + list(launch.argv)
        self._named = {self._folder / word for word in words if word.endswith(_SUFFIXES)}
        self._listed: tuple[str, float] = ("", 0.0)
        self._tracked: list[Path] = []
        self._digests: dict[Path, tuple[tuple[int, int], bytes]] = {}

    def look(self) -> Code:
        commit = _git(self._folder, "rev-parse", "HEAD").strip()
        if commit and (commit != self._listed[0] or time.monotonic() > self._listed[1]):
            self._listed = (commit, time.monotonic() + _LISTING_SECONDS)
            names = _git(self._folder, "ls-files", "-z", "--", *(f"*{s}" for s in _SUFFIXES))
            self._tracked = [
                self._folder / name for name in names.split("\0")[:_MOST_FILES] if name
            ]
        digest = hashlib.sha256()
        for path in sorted({*self._tracked, *self._named}):
            digest.update(self._digest(path))
        return Code(commit, digest.hexdigest()[:16])

    def _digest(self, path: Path) -> bytes:
        with contextlib.suppress(OSError):
            stat = path.stat()
            stamp = (stat.st_ctime_ns, stat.st_size)
            if path.is_file() and stat.st_size <= _LARGEST_FILE:
                if path not in self._digests or self._digests[path][0] != stamp:
                    self._digests[path] = stamp, hashlib.sha256(path.read_bytes()).digest()
                return self._digests[path][1]
        return b""
