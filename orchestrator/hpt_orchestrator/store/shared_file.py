"""Keeps a SQLite file safe on a file system that several machines mount.

Its write-ahead log is shared through mapped memory, which no two machines have in common, so there
it uses a rollback journal. That relies on locks, and where those do not work across machines the
store is restricted to one machine.
"""

import contextlib
import os
import socket
from pathlib import Path

import psutil

from hpt_orchestrator.model.errors import InputError

_WITH_LOCKS = ("nfs", "nfs4", "lustre", "gpfs", "ceph", "panfs", "wekafs", "cifs", "smb3")
# BeeGFS has locks only if its client is set up for them, and its mount does not tell.
_WITHOUT_LOCKS = ("beegfs", "afs", "smbfs", "sshfs", "glusterfs", "ceph-fuse")
_LOCAL_LOCKS = {"nolock", "local_lock=all", "local_lock=posix", "localflock", "nobrl"}
_ELSEWHERE = "set HPT_DB to a file on a local disk, or to a PostgreSQL URL"


def journal_mode(file: Path) -> str:
    """Return the mode that is safe for this file, or raise if none is."""
    kind, options = _mount_of(Path(os.path.realpath(file)))
    if kind not in (*_WITH_LOCKS, *_WITHOUT_LOCKS):
        return "WAL"
    if kind == "lustre" and not options & {"flock", "localflock"}:
        raise InputError(
            f"{file} is on Lustre with no locks, which SQLite needs. Set HPT_HOME to a folder on "
            f"another shared file system, or {_ELSEWHERE}."
        )
    if kind in _WITHOUT_LOCKS or options & _LOCAL_LOCKS:
        _keep_to_this_machine(file, kind)
    # Not DELETE: NFS remembers that a file was missing, and could hide a journal left by a crash.
    return "TRUNCATE"


def _mount_of(file: Path) -> tuple[str, set[str]]:
    with contextlib.suppress(OSError, ValueError):
        mounts = [m for m in psutil.disk_partitions(all=True) if file.is_relative_to(m.mountpoint)]
        # Of two at one place, such as autofs and what it mounted, the later one is on top.
        mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint))
        return mount.fstype.removeprefix("fuse."), set(mount.opts.split(","))
    return "", set()


def _keep_to_this_machine(file: Path, kind: str) -> None:
    note, here = file.with_name(f"{file.name}.host"), socket.gethostname()
    try:
        with contextlib.suppress(FileExistsError):
            # Unlike a file, a symlink is created atomically with its content.
            note.symlink_to(here)
        host = os.readlink(note)
    except OSError as error:
        raise InputError(f"Cannot use {note}: {error.strerror}. Instead, {_ELSEWHERE}.") from None
    if host != here:
        raise InputError(
            f"{file} is used from {host}, and locks on this {kind} mount may not reach from there "
            f"to {here}. Run hpt on {host}; or, if no hpt runs there, delete {note}. To work from "
            "both, set HPT_DB to a PostgreSQL URL."
        )
