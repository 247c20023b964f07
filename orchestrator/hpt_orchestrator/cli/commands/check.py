"""`hpt check` and `hpt convert`."""

import json
import sys

from hpt_orchestrator.cli import options, output, summary
from hpt_orchestrator.cli.study_flags import StudyFlags, takes_study, warm_started
from hpt_orchestrator.model.wording import listing


@takes_study
def check(
    flags: StudyFlags,
    as_json: options.Json = False,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Check a study file, and show how it is understood."""
    study = flags.read(to_run=False)
    if study.warm_start:
        from hpt_orchestrator.engine.home import Home

        service = options.connect(server, db) if server else None
        warm_started(study, Home.find(db), service, revise=True)
    archive = None
    if study.upload_folder is not None:
        from hpt_orchestrator.engine.home import Home
        from hpt_orchestrator.engine.uploads.packing import pack

        archive = pack(study, Home.find(db))
    if as_json:
        output.print_json(json.loads(study.long_form))
    else:
        summary.print_plan(study, study.parallel)
        summary.print_upload(study, archive, "would send")
        missing = study.needs and f" `hpt run` will need: {listing(study.needs)}."
        output.say(
            f"{flags.file_and_command()[0] or 'The study'} is valid.{missing or ''}", "green"
        )


@takes_study
def convert(flags: StudyFlags) -> None:
    """Print a study file of any known format as a native one."""
    from hpt_orchestrator.formats.study_writer import native_text

    sys.stdout.buffer.write(native_text(flags.read(to_run=False)).encode())
