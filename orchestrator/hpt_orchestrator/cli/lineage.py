"""How a study came to be what it is: its versions, and the results that it started from."""

import textwrap
from collections.abc import Sequence

from hpt_orchestrator.cli.output import say
from hpt_orchestrator.client.views import StudyView, VersionView
from hpt_orchestrator.model.wording import count, listing

_MOST_VERSIONS = 5
_MOST_CHANGES = 6


def print_lineage(study: StudyView, versions: Sequence[VersionView]) -> None:
    if sources := study.definition.warm_start:
        say(f"\nWarm start from {listing(sources)}.")
    revisions = [version for version in versions if version.number > 1]
    if revisions:
        say()
    if earlier := revisions[:-_MOST_VERSIONS]:
        say(f"--json has {count(len(earlier), 'earlier revision')}.", "dim")
    for version in revisions[-_MOST_VERSIONS:]:
        say(f"Version {version.number}, from trial {version.first_trial} on", "bold")
        for change in version.changes[:_MOST_CHANGES]:
            say(f"  {textwrap.shorten(change, 200)}")
        if rest := version.changes[_MOST_CHANGES:]:
            say(f"  and {count(len(rest), 'more change')}")
