"""`hpt completion`, and the hidden command that its scripts call at each Tab.

Typer's own scripts put a candidate on the command line unquoted, and a study's name is anyone's
text. They also split HOST:PORT at the colon in bash.
"""

import inspect
import os
import re
import shlex
import threading
from enum import Enum, EnumMeta
from typing import Annotated, Any, get_args, get_type_hints

import typer

from hpt_orchestrator.backends.registry import BACKENDS
from hpt_orchestrator.cli import options
from hpt_orchestrator.model.errors import HptError

_SERVER_SECONDS = 5.0


class Shell(str, Enum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


# Each falls back on the names of files when there is no candidate.
_SCRIPTS = {
    Shell.BASH: """\
_hpt() {
    local word
    COMPREPLY=()
    while IFS= read -r word; do
        COMPREPLY+=("$word")
    done < <(hpt complete-line "--replacing=$2" -- "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -o default -F _hpt hpt""",
    Shell.ZSH: """\
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
_hpt() {
    local -a found
    found=(${(f)"$(hpt complete-line -- "${words[1,CURRENT]}" 2>/dev/null)"})
    if (( $#found )); then compadd -a found; else _files; fi
}
compdef _hpt hpt""",
    Shell.FISH: """\
function __hpt_complete
    set -l found (hpt complete-line -- (commandline -cp | string collect) 2>/dev/null)
    if set -q found[1]
        printf '%s\\n' $found
    else
        __fish_complete_path (commandline -ct)
    end
end
complete --command hpt --no-files --arguments '(__hpt_complete)'""",
}


def completion(
    shell: Annotated[Shell, typer.Argument(metavar="SHELL", help="bash, zsh or fish.")],
) -> None:
    """Print a script that makes Tab complete commands, flags and studies.

    \b
    In ~/.bashrc:                   eval "$(hpt completion bash)"
    In ~/.zshrc:                    eval "$(hpt completion zsh)"
    In ~/.config/fish/config.fish:  hpt completion fish | source
    """
    print(_SCRIPTS[shell])


def complete_line(context: typer.Context, line: str, replacing: str | None = None) -> None:
    """Print what may end the line. Bash is `replacing` a part of the word, and quotes nothing."""
    words, quote = _split(line)
    for candidate in _candidates(context.find_root().command, words[1:-1], words[-1]):
        if candidate.startswith(words[-1]):
            rest = _escaped(candidate.removeprefix(words[-1]), quote)
            print(candidate if replacing is None else replacing + rest)


def _split(line: str) -> tuple[list[str], str]:
    """Return the words, of which the last may be empty, and the quote that is still open."""
    for quote in ("", "'", '"'):
        try:
            *words, last = shlex.split(f"{line}.{quote}")
        except ValueError:
            continue
        return [*words, last[:-1]], quote
    return [""], ""


def _escaped(text: str, quote: str) -> str:
    if not quote:
        return re.sub(r"[^\w./+,%-]", r"\\\g<0>", text)
    if quote == "'":
        text = text.replace("'", r"'\''")
    else:
        text = re.sub(r'["$`\\]', r"\\\g<0>", text).replace("!", r'"\!"')
    # Bash closes the quote itself, unless the word seems to have done so.
    return text + quote if text.endswith(quote) else text


def _flags(command: Any) -> dict[str, Any]:
    flags = (param for param in command.params if param.param_type_name == "option")
    return {name: flag for flag in flags for name in (*flag.opts, *flag.secondary_opts)}


def _candidates(root: Any, before: list[str], word: str) -> list[str]:
    command, arguments = root, 0
    given: dict[str, str] = {}
    awaited = None
    for earlier in before:
        name, equals, value = earlier.partition("=")
        if awaited is not None:
            given[awaited.name], awaited = earlier, None
        elif earlier == "--":
            return []
        elif flag := _flags(command).get(name):
            given[flag.name] = value
            awaited = None if equals or flag.is_flag else flag
        elif command is not root:
            arguments += not earlier.startswith("-")
        elif (command := root.commands.get(earlier)) is None:
            return []
    if awaited is not None:
        return _values(command, awaited, given)
    name, equals, _ = word.partition("=")
    if equals and name in _flags(command):
        return [f"{name}={value}" for value in _values(command, _flags(command)[name], given)]
    if word.startswith("-"):
        return [*(name for name, flag in _flags(command).items() if not flag.hidden), "--help"]
    if command is root:
        return [name for name, one in root.commands.items() if not one.hidden]
    positional = [param for param in command.params if param.param_type_name == "argument"]
    if positional and positional[-1].nargs == -1:  # It takes all the rest.
        arguments = min(arguments, len(positional) - 1)
    return _values(command, positional[arguments], given) if positional[arguments:] else []


def _values(command: Any, param: Any, given: dict[str, str]) -> list[str]:
    if param.name in ("study", "studies"):
        return _study_names(
            given.get("server") or os.environ.get("HPT_SERVER") or None,
            given.get("db") or os.environ.get("HPT_DB") or None,
        )
    if "--backend" in param.opts:
        return list(BACKENDS)
    # From the function, since Typer's versions keep a flag's choices in different places.
    hint = get_type_hints(inspect.unwrap(command.callback)).get(param.name)
    kinds = (kind for kind in (hint, *get_args(hint)) if isinstance(kind, EnumMeta))
    return [str(choice.value) for kind in kinds for choice in list[Any](kind)]


def _study_names(server: str | None, db: str | None) -> list[str]:
    # The shell is frozen meanwhile, and a server that is out of reach would take a minute.
    giving_up = threading.Timer(_SERVER_SECONDS, os._exit, [1])
    try:
        client = options.connect(server, db)
        if server:
            giving_up.start()
        return [study.name for study in client.studies()]
    except HptError:
        return []  # The command itself will say what is wrong.
    finally:
        giving_up.cancel()
