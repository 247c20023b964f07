"""Packs a study's folder with the SDK. The same files always make the same archive.

Only a command on the user's own machine calls this. A service never reads its disk for a study.
"""

import gzip
import hashlib
import io
import itertools
import os
import posixpath
import tarfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hpt_orchestrator.backends.ignore_rules import git
from hpt_orchestrator.backends.sdk_files import sdk_files
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.uploads.listing import Entry, entries
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.terminal import visible
from hpt_orchestrator.model.upload import LIMIT, SDK, WORK, Archive
from hpt_orchestrator.model.wording import count, listing, size
from hpt_orchestrator.store import database

_MOST_BYTES = 256 << 20
_MOST_ENTRIES = 50_000
_NAMED = 5
# Any fixed date would do, but tar warns of 1970, and a zip file takes none before 1980.
_DATE = 946_684_800
_LOGS = (".log", ".out", ".err")
_WAY_OUT = "List what trials do not need in .gitignore, and keep data on a volume or in the image."


def pack(study: Study, home: Home) -> Archive | None:
    """Return the study's folder as it is now, or None if the study sends none."""
    if study.upload_folder is None:
        return None
    root, key = Path(os.path.realpath(study.upload_folder)), f"{study.backend}.upload"
    if not os.path.isdir(root):
        raise InputError(f"{key}: there is no folder {root}. Paths start from the study file.")
    try:
        found = _listed(root, _own_files(study, home))
        data, digest = _packed(root, found, study)
    except OSError as error:
        raise InputError(
            f"{key}: cannot read {error.filename or root}: {error.strerror}. "
            "Mend that, or list it in .gitignore."
        ) from None
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
    commit = git(root, "rev-parse", "HEAD").strip()
    return Archive(data, commit, digest, _link_warnings(key, found))


def _own_files(study: Study, home: Home) -> list[Path]:
    """The state holds every study's logs and the key to their tokens."""
    own = [home.path]
    if file := database.file_of(home.url):
        own += [Path(file + suffix) for suffix in ("", "-wal", "-shm", "-journal")]
    if study.checkpoints_dir:  # Trials on the local back end have filled it.
        own.append(Path(study.dir, os.path.expanduser(study.checkpoints_dir)))
    return own


def _listed(root: Path, skipped: Sequence[Path]) -> list[Entry]:
    found = list(itertools.islice(entries(root, skipped), _MOST_ENTRIES + 1))
    if len(found) > _MOST_ENTRIES:
        name, number = Counter(entry.name.partition("/")[0] for entry in found).most_common(1)[0]
        raise InputError(
            f"{root} holds more than the limit of {count(_MOST_ENTRIES, 'file')}, at least "
            f"{number:,} of them in {visible(name)}. {_largest(found)} {_WAY_OUT}"
        )
    if (total := sum(entry.size for entry in found)) > _MOST_BYTES:
        raise InputError(
            f"{root} holds {size(total)}, but the limit is {size(LIMIT)} packed and "
            f"{size(_MOST_BYTES)} unpacked. {_largest(found)} {_WAY_OUT}"
        )
    if all(entry.is_folder for entry in found):
        raise InputError(f"{root} holds no file that .gitignore lets through. Name another folder.")
    return found


def _largest(found: Sequence[Entry]) -> str:
    files = sorted((entry for entry in found if entry.size), key=lambda entry: -entry.size)
    named = listing(f"{visible(entry.name)} ({size(entry.size)})" for entry in files[:_NAMED])
    return f"Its largest files: {named or 'all are empty'}."


def _packed(root: Path, found: Sequence[Entry], study: Study) -> tuple[bytes, str]:
    """Return the archive, and a digest of the files that may bear on a trial's result."""
    buffer, code = io.BytesIO(), hashlib.sha256()
    study_file = os.path.realpath(study.source.file) if study.source else None
    with (
        gzip.GzipFile("", "wb", 6, buffer, mtime=0) as packed,
        # Every tar reads GNU's long names, and they may be any bytes.
        tarfile.open(None, "w", packed, format=tarfile.GNU_FORMAT, encoding="utf-8") as tar,
    ):
        for name, path in sdk_files().items():
            _add(tar, SDK, Entry(name, path))
        for entry in found:
            content = _add(tar, WORK, entry)
            if buffer.tell() > LIMIT:
                break
            # The study's own keys are compared one by one, and more `trials` is no other code.
            if not entry.is_folder and str(entry.path) != study_file and not _is_log(entry, study):
                about = (entry.name, entry.link, entry.is_executable, len(content))
                code.update(f"{about!a}".encode() + content)
    if buffer.tell() > LIMIT:
        raise InputError(
            f"{root} packs to more than the limit of {size(LIMIT)}. {_largest(found)} {_WAY_OUT}"
        )
    return buffer.getvalue(), code.hexdigest()[:16]


def _is_log(entry: Entry, study: Study) -> bool:
    """`hpt run > run.log` must not look like an edit of the code. But a.out is code."""
    is_used = entry.is_executable or entry.path.name in str(study.command)
    return entry.name.endswith(_LOGS) and not is_used


def _add(tar: tarfile.TarFile, folder: str, entry: Entry) -> bytes:
    info, content = tarfile.TarInfo(f"{folder}/{entry.name}"), b""
    info.mtime, info.mode = _DATE, 0o755 if entry.is_folder or entry.is_executable else 0o644
    if entry.is_folder:
        info.type = tarfile.DIRTYPE
    elif entry.link is not None:
        info.type, info.linkname = tarfile.SYMTYPE, entry.link
    else:
        try:
            content = entry.path.read_bytes()
        except FileNotFoundError:
            return b""  # An editor's temporary file, deleted since the folder was listed.
        info.size = len(content)
    tar.addfile(info, io.BytesIO(content))
    return content


def _link_warnings(key: str, found: Sequence[Entry]) -> tuple[str, ...]:
    links = [f"{one.name} -> {one.link}" for one in found if posixpath.isabs(one.link or "")]
    said = (
        f"{key}: a link with an absolute target is sent as a link, so trials need that path in "
        f"their Pods: {visible(listing(links, most=_NAMED))}."
    )
    return (said,) if links else ()
