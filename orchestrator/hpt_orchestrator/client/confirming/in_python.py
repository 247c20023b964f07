"""`Study.confirm`."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hpt_orchestrator.client import background
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.confirming.answer import Answer, answer_of
from hpt_orchestrator.client.confirming.plan import make_plan, service_for
from hpt_orchestrator.client.confirming.request import Request
from hpt_orchestrator.client.connection import flags_to_reach
from hpt_orchestrator.client.entry_points import as_json
from hpt_orchestrator.client.study import Study
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model.errors import InputError, UnavailableError


@dataclass(frozen=True)
class Place:
    """Where a study is, and how trials that run here reach their orchestrator."""

    client: Client
    home: Home | None
    server: str | None
    listen: str | None
    advertise: str | None


def request_of(top: int, repeats: Any, params: Any, name: str | None) -> Request:
    for key, given in {"repeats": repeats, "params": params}.items():
        if not isinstance(given, Mapping | None):
            raise InputError(f"{key} must be a dict by parameter, but it is {given!r:.60}.")
    columns = _plain(repeats or {})
    for key, values in columns.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"repeats: {key} must list its values, as in range(5).")
    return Request(top, columns, _plain(params or {}), name)


def _plain(given: Mapping[str, Any]) -> dict[str, Any]:
    return dict(json.loads(as_json(given)))


def confirm(place: Place, name: str, request: Request) -> Answer:
    client, home = place.client, place.home or Home.find()
    plan = make_plan(client, home, place.server, name, request)
    for message in (*plan.notes, *plan.warnings):
        warnings.warn(message, stacklevel=3)
    if not (plan.is_done or plan.is_running):
        if service := service_for(plan, client, home, place.server):
            service.submit(plan.study, plan.archive)
        else:
            background.start(plan.study, home, place.listen, place.advertise)
    if Study(client, plan.reference).wait(check=False).state == "interrupted":
        raise UnavailableError(f"Study {plan.study.name} was interrupted. This call resumes it.")
    flags = flags_to_reach(home, place.server)
    return answer_of(plan, client.study(plan.reference), client.trials(plan.reference), flags)
