"""`hpt submit`."""

import shlex

from hpt_orchestrator.cli import options, output
from hpt_orchestrator.cli.study_flags import StudyFlags, takes_study


@takes_study
def submit(flags: StudyFlags, server: options.Server = None) -> None:
    """Send a study to a running `hpt serve`, and return."""
    from hpt_orchestrator.cli import summary
    from hpt_orchestrator.client.connection import connect_to_service
    from hpt_orchestrator.engine.home import Home

    study = flags.read()
    view = connect_to_service(Home.find(), server).submit(study)
    summary.print_plan(study, view.parallel)
    output.say(f"Submitted. `hpt show {shlex.quote(study.name)}` tells how it goes.")
