"""Lists what an upload holds. No file is opened, so a folder of gigabytes is refused at once."""

import os
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from hpt_orchestrator.backends.ignore_rules import ENVIRONMENT_MARKS, IgnoreRules


@dataclass(frozen=True)
class Entry:
    name: str
    """From the uploaded folder, with / between its parts."""
    path: Path
    is_folder: bool = False
    link: str | None = None
    size: int = 0
    is_executable: bool = False


def entries(root: Path, skipped: Collection[Path]) -> Iterator[Entry]:
    """Yield them in an order that depends on their names alone. `root` holds no link."""
    left_out = {os.path.realpath(path) for path in skipped}

    def walk(folder: Path, rules: IgnoreRules, above: tuple[Path, ...]) -> Iterator[Entry]:
        rules = rules.inside(folder)
        for path in (folder / name for name in sorted(os.listdir(folder), key=os.fsencode)):
            is_folder, name = os.path.isdir(path), path.relative_to(root).as_posix()
            is_link = path.is_symlink()
            if rules.ignore(path, is_folder and not is_link):  # To git, a link is never a folder.
                continue
            real = Path(os.path.realpath(path)) if is_link else above[-1] / path.name
            if str(real) in left_out or (is_folder and _is_environment(path)):
                continue
            if is_link and (link := _kept_link(path, real, root, above)):
                yield Entry(name, path, link=link)
            elif is_folder:
                yield Entry(name, path, is_folder=True)
                yield from walk(path, rules, (*above, real))
            elif os.path.isfile(path):  # Not a socket or a pipe.
                status = path.stat()
                runs = bool(status.st_mode & stat.S_IXUSR)
                yield Entry(name, path, size=status.st_size, is_executable=runs)

    return walk(root, IgnoreRules.above(root), (root,))


def _is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in ENVIRONMENT_MARKS)


def _kept_link(path: Path, real: Path, root: Path, above: tuple[Path, ...]) -> str | None:
    """Return the link's target in the archive, or None to send what it points to in its place.

    A relative link that leaves the folder is to code beside it, which a Pod would not find. An
    absolute one is to data, which a Pod may mount at the same path.
    """
    if real.is_relative_to(root):
        return Path(os.path.relpath(real, path.parent)).as_posix()
    target = os.readlink(path)
    is_loop = any(folder.is_relative_to(real) for folder in above)
    return target if os.path.isabs(target) or is_loop or not os.path.exists(real) else None
