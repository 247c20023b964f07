"""`hpt compare`."""

from dataclasses import asdict
from typing import Annotated

import typer

from hpt_orchestrator.cli import options, output


def compare(
    studies: Annotated[list[str], typer.Argument(metavar="STUDY...", help="Their names.")],
    as_json: options.Json = False,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Set studies side by side: best, cost, and what differs."""
    from hpt_orchestrator.cli.comparison import print_comparison
    from hpt_orchestrator.client import comparison

    client = options.connect(server, db)
    found = comparison.compare(client, [options.choose_study(client, name) for name in studies])
    output.print_json(asdict(found)) if as_json else print_comparison(found)
