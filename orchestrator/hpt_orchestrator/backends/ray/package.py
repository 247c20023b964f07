"""The working folder and the SDK, as the zip file that Ray unpacks for a job."""

import hashlib
import io
import os
import stat
import threading
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from hpt_orchestrator.backends.ignore_rules import ENVIRONMENT_MARKS, NEVER, spelled_out
from hpt_orchestrator.backends.ray.api import Api
from hpt_orchestrator.backends.sdk_files import sdk_files
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.wording import listing

LIMIT = 500 << 20
"""A little under the largest message that Ray's head takes."""
_IGNORE_FILES = (".gitignore", ".rayignore")
_WAYS_OUT = "List it in ray.runtime_env.excludes or .rayignore"

_Rules = Sequence[tuple[str, GitIgnoreSpec]]
"""Patterns, each with the folder that they are relative to. The first to match a path decides."""
Files = dict[str, tuple[Path, os.stat_result]]


def _patterns(lines: Sequence[str], place: object) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(map(spelled_out, lines))
    except ValueError as error:
        raise InputError(f"{place}: {error}. Mend that pattern.") from None


def _is_ignored(name: str, rules: _Rules) -> bool:
    verdicts = (spec.check_file(name.removeprefix(start)).include for start, spec in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


class Package:
    def __init__(
        self, folder: Path | None, excludes: Sequence[str] = (), skipped: Collection[Path] = ()
    ) -> None:
        """With no folder it holds the SDK alone."""
        self._folder = folder
        self._excludes = excludes
        self._skipped = {os.path.realpath(path) for path in skipped}
        self._lock = threading.Lock()
        self._sent: tuple[object, str] = (None, "")

    def files(self) -> Files:
        """Return what it would hold now, by name."""
        files = self._own_files(self._folder) if self._folder else {}
        if not files.keys() & {"hpt", "hpt.py", "hpt/__init__.py"}:
            files |= {name: (path, path.stat()) for name, path in sdk_files().items()}
        return files

    def upload(self, api: Api) -> str:
        """See that the cluster has the folder as it is now, and return its URI."""
        with self._lock:
            files = self.files()
            stamp = [(name, s.st_size, s.st_ctime_ns) for name, (_, s) in files.items()]
            if stamp != self._sent[0] or not api.has_package(self._sent[1]):
                data = _zipped(files)
                name = f"_ray_pkg_{hashlib.sha256(data).hexdigest()[:32]}.zip"
                if not api.has_package(name):
                    api.upload(name, data)
                self._sent = stamp, name
            return f"gcs://{self._sent[1]}"

    def _own_files(self, folder: Path) -> Files:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder} to send to Ray. Check workdir.")
        rules = [("", _patterns(self._excludes, "ray.runtime_env.excludes"))]
        files: Files = {}
        total = 0
        try:
            for name, path, status in self._walk(folder, "", rules, ()):
                files[name] = path, status
                total += status.st_size
                if total > LIMIT:  # The rest may be a data set of millions of files.
                    raise _too_large(folder, files)
        except OSError as error:
            raise _unreadable(error) from None
        return files

    def _walk(
        self, folder: Path, start: str, rules: _Rules, above: tuple[str, ...]
    ) -> Iterator[tuple[str, Path, os.stat_result]]:
        real, names = os.path.realpath(folder), sorted(os.listdir(folder))
        if above and (real in above or real in self._skipped or {*names} & {*ENVIRONMENT_MARKS}):
            return
        for file in (folder / name for name in _IGNORE_FILES if (folder / name).is_file()):
            lines = file.read_text(errors="replace").splitlines()
            rules = [rules[0], (start, _patterns(lines, file)), *rules[1:]]
        for name in names:
            path, inside = folder / name, start + name
            is_folder = os.path.isdir(path)
            if name in NEVER or _is_ignored(inside + "/" * is_folder, rules):
                continue
            if is_folder:
                yield from self._walk(path, f"{inside}/", rules, (*above, real))
            elif os.path.isfile(path):  # Not a socket, nor a link to nothing.
                yield inside, path, path.stat()


def _zipped(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, (path, status) in files.items():
            # With no date, the same files make the same package, which a node unpacks once.
            entry = zipfile.ZipInfo(os.fsencode(name).decode(errors="replace"))
            entry.external_attr = (stat.S_IFREG | 0o644 | status.st_mode & 0o111) << 16
            try:
                archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
            except FileNotFoundError:
                continue  # An editor's temporary file, deleted since the folder was listed.
            except OSError as error:
                raise _unreadable(error) from None
    return buffer.getvalue()


def _unreadable(error: OSError) -> InputError:
    return InputError(f"Cannot send {error.filename} to Ray: {error.strerror}. {_WAYS_OUT}.")


def _too_large(folder: Path, files: Files) -> InputError:
    sizes: Counter[str] = Counter()
    for name, (_, status) in files.items():
        sizes[name.partition("/")[0]] += status.st_size
    largest = [f"{name} ({size >> 20:,} MiB)" for name, size in sizes.most_common(3) if size >> 20]
    return InputError(
        f"{folder} holds more than the {LIMIT >> 20} MiB that Ray takes as a working folder, "
        f"among it {listing(largest) or 'many small files'}. {_WAYS_OUT}; or, if the nodes mount "
        "this folder, set ray.upload: false."
    )
