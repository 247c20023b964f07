"""Which files of a folder are left out when it is sent to a cluster, by git's rules.

Only patterns count, so a file that git tracks in spite of one is left out too.
"""

import contextlib
import itertools
import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec, RegexPattern

NEVER = (".git", ".hpt", "__pycache__")
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": " \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}


@dataclass(frozen=True)
class _Rule:
    folder: Path
    pattern: RegexPattern
    folders_only: bool

    def matches(self, path: Path, is_folder: bool) -> bool:
        if self.folders_only and not is_folder:
            return False
        name = path.as_posix().removeprefix(self.folder.as_posix()).removeprefix("/")
        found = self.pattern.match_file(name)
        # A group marks a match of a folder above the path. Git judges each level by itself:
        # "!logs/" brings the folder back, but not the files in it that "*.log" leaves out.
        return found is not None and not any(found.match.groupdict().values())


def spelled_out(line: str) -> str:
    """Rewrite classes such as [[:digit:]], which git reads and pathspec does not."""
    return re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], found[1]), line)


def _rules(folder: Path, lines: Iterable[str]) -> Iterable[_Rule]:
    for line in lines:
        bare = line if line.endswith("\\ ") else line.rstrip(" ")
        with contextlib.suppress(ValueError):  # To git, a broken pattern matches nothing.
            for pattern in GitIgnoreSpec.from_lines([spelled_out(bare).removesuffix("/")]).patterns:
                if isinstance(pattern, RegexPattern) and pattern.include is not None:
                    yield _Rule(folder, pattern, bare.endswith("/"))


def _lines(file: Path) -> list[str]:
    if not file.is_file():
        return []
    text = file.read_bytes().decode("utf-8-sig", "surrogateescape")
    return text.replace("\r\n", "\n").split("\n")


def git(folder: Path, *arguments: str) -> str:
    """Return what git prints, or nothing if it fails or is not installed."""
    # Our commands read no file's contents, and fsmonitor is the one hook that they could run.
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="surrogateescape")


def _of_repository(root: Path) -> list[str]:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/ignore")
    users = git(root, "config", "--path", "core.excludesFile").strip() or usual
    own = git(root, "rev-parse", "--git-path", "info/exclude").strip() or ".git/info/exclude"
    return [*_lines(root / users), *_lines(root / own)]


@dataclass(frozen=True)
class IgnoreRules:
    """The rules that hold in one folder. The last to match a path decides."""

    _rules: tuple[_Rule, ...] = ()

    @classmethod
    def above(cls, folder: Path) -> "IgnoreRules":
        """Return what the folders above this one say of its files, if it is in a repository."""
        roots = (at for at, one in enumerate(folder.parents) if os.path.exists(one / ".git"))
        rules, down = cls(), [*reversed(folder.parents[: next(roots, -1) + 1]), folder]
        for parent, child in itertools.pairwise(down):
            rules = rules.inside(parent)
            if rules.ignore(child, is_folder=True):
                return cls()  # The user has named this folder, so it is wanted all the same.
        return rules

    def inside(self, folder: Path) -> "IgnoreRules":
        """Return the rules for the entries of a folder for which these rules hold."""
        lines = _lines(folder / ".gitignore")
        if os.path.exists(folder / ".git"):  # A repository heeds no rules of the one around it.
            return IgnoreRules(tuple(_rules(folder, [*_of_repository(folder), *lines])))
        return IgnoreRules((*self._rules, *_rules(folder, lines)))

    def ignore(self, path: Path, is_folder: bool) -> bool:
        found = next((r for r in reversed(self._rules) if r.matches(path, is_folder)), None)
        return path.name in NEVER or bool(found and found.pattern.include)
