"""`hpt submit`."""

import shlex

from hpt_orchestrator.cli import options, output, summary
from hpt_orchestrator.cli.commands.run import Revise, print_events, read_study
from hpt_orchestrator.cli.study_flags import StudyFlags, takes_study, warm_started


@takes_study
def submit(flags: StudyFlags, revise: Revise = False, server: options.Server = None) -> None:
    """Send a study to a running `hpt serve`, and return."""
    from hpt_orchestrator.client.connection import connect_to_service, find_home
    from hpt_orchestrator.engine.uploads.packing import pack

    study, home = read_study(flags, revise), find_home()
    client, archive = connect_to_service(home, server), pack(study, home)
    study = warm_started(study, home, client, revise)
    update = client.send(study, archive, revise)
    if update.study.version == 1:  # The file alone does not tell a revised study's size.
        summary.print_plan(study, update.study.parallel)
    print_events(update.events)
    if not update.events:  # An older service sends none.
        summary.print_upload(study, archive, "sent")
    output.say(f"Submitted. `hpt show {shlex.quote(update.study.name)}` tells how it goes.")
