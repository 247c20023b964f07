"""Advice at the end of a result, with the command that acts on it."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hpt_orchestrator.cli import output
from hpt_orchestrator.client.views import StudyView, TrialView

if TYPE_CHECKING:
    from hpt_orchestrator.client.advice import Advice
    from hpt_orchestrator.client.client import Client

_REACH = ("--server", "--db", "--listen", "--advertise", "--tls-cert", "--tls-key", "--tls-ca")


def gather(
    client: "Client", study: StudyView, trials: Sequence[TrialView] | None = None
) -> list["Advice"]:
    """Leave out `trials` unless they are all of the study's."""
    from hpt_orchestrator.client.advice import advise

    return advise(client, study, trials, reach(sys.argv[1:]))


def reach(arguments: Sequence[str]) -> dict[str, str]:
    """Return the flags that a pasted command needs too. Variables are still set in that shell."""
    from hpt_orchestrator.formats.native.warm_start import without_password

    found, words = {}, iter(arguments)
    for word in words:
        if word == "--":
            break
        flag, equals, value = word.partition("=")
        if flag in _REACH:
            found[flag] = without_password(value if equals else next(words, ""))
    return found


def print_all(found: Sequence["Advice"]) -> None:
    for one in found:
        output.say(f"\n{one.title}.", "bold yellow")
        output.say(f"{one.text} {one.action}".strip())
        if one.command:
            # Not reworded, and wrapped only by the terminal, so that it can be pasted.
            output.console().print(output.text(f"  {one.command}", "bold"), soft_wrap=True)
