"""`hpt serve`, `hpt submit` and `hpt token`."""

import logging
import shlex
import time

from hpt_orchestrator.cli import options, output
from hpt_orchestrator.model.errors import AlreadyRunningError, UnavailableError

DEFAULT_ADDRESS = "127.0.0.1:7420"
_RESUME_SECONDS = 2.0

logger = logging.getLogger(__name__)


def serve(
    listen: options.Listen = DEFAULT_ADDRESS,
    advertise: options.Advertise = None,
    db: options.Db = None,
) -> None:
    """Run the orchestrator as a service that takes many studies."""
    options.require_posix("serve")
    from hpt_orchestrator.cli import service_log
    from hpt_orchestrator.cli.signals import Signals
    from hpt_orchestrator.client.embedded import embed
    from hpt_orchestrator.engine.home import Home

    service_log.start()
    with embed(Home.find(db), listen, advertise) as embedded:
        signals = Signals(embedded.orchestrator)
        logger.info("Listening on %s. `hpt token` prints the token.", embedded.address)
        resume_time = 0.0
        while not signals.leave:
            # Again and again, since an earlier service's leases may take a while to expire.
            if time.monotonic() >= resume_time:
                resume_time = time.monotonic() + _RESUME_SECONDS
                try:
                    embedded.orchestrator.resume_served()
                except (UnavailableError, AlreadyRunningError) as error:
                    logger.warning("%s", error)
            time.sleep(0.1)


def submit(
    file: options.File,
    command: options.Command = None,
    name: options.Name = None,
    backend: options.Backend = None,
    trials: options.Trials = None,
    settings: options.Settings = None,
    server: options.Server = None,
) -> None:
    """Send a study to a running `hpt serve`, and return."""
    from hpt_orchestrator.cli import summary
    from hpt_orchestrator.client.connecting import connect_to_service
    from hpt_orchestrator.engine.home import Home

    study = options.read_study(file, name, backend, trials, settings, command)
    view = connect_to_service(Home.find(), server).submit(study)
    summary.print_plan(study, view.parallel)
    output.say(f"Submitted. `hpt show {shlex.quote(study.name)}` tells how it goes.")


def token() -> None:
    """Print the token that this folder's orchestrators accept."""
    from hpt_orchestrator.api.tokens import Tokens
    from hpt_orchestrator.engine.home import Home

    print(Tokens.of(Home.find()).admin)
