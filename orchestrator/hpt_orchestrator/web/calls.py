"""What the page can ask for. Each call is a POST of JSON to api/NAME, and is answered with JSON."""

import functools
import shlex
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from hpt_orchestrator.client.comparison import compare
from hpt_orchestrator.client.views import TrialView
from hpt_orchestrator.model.callers import Caller
from hpt_orchestrator.model.errors import ConflictError, InputError, NotFoundError
from hpt_orchestrator.web import confirmation, documents
from hpt_orchestrator.web.documents import Document
from hpt_orchestrator.web.mirror import Mirror
from hpt_orchestrator.web.source import Source

_MIRRORS = 16
_MOST_COMPARED = 8

_Number = Annotated[int, Field(ge=0, lt=2**31)]
_Text = Annotated[str, Field(max_length=4096)]


class _Request(BaseModel):
    study: _Text = ""
    studies: Annotated[list[_Text], Field(max_length=_MOST_COMPARED)] = []
    cursor: _Text = ""
    metric: _Text = ""
    trial: _Number = 0
    trials: list[_Number] = []
    undo: bool = False
    resume: bool = False
    attempt: _Number = 0
    groups: list[list[_Number]] = []
    first_steps: list[Annotated[int, Field(ge=0, lt=2**63)]] = []
    max_steps: _Number = 0


class _TrialRequest(_Request):
    trial: _Number


class Calls:
    def __init__(self, source: Source) -> None:
        self._source = source
        # To callers with other namespaces, one name may mean another study.
        self._mirror = functools.lru_cache(_MIRRORS)(lambda name, namespaces: Mirror(name))
        self._calls: dict[str, tuple[type[_Request], Callable[[Caller, _Request], Any]]] = {
            "studies": (_Request, self._studies),
            "changes": (_Request, self._changes),
            "insights": (_Request, self._insights),
            "confirmation": (_Request, self._confirmation),
            "compare": (_Request, self._compare),
            "curves": (_Request, self._curves),
            "details": (_TrialRequest, self._details),
            "log": (_TrialRequest, self._log),
            "stop-study": (_Request, self._stop_study),
            "stop-trial": (_TrialRequest, self._stop_trial),
            "exclude": (_Request, self._exclude),
            "retry-plan": (_Request, self._retry_plan),
            "retry": (_Request, self._retry),
        }

    def answer(self, caller: Caller, name: str, body: bytes) -> Any:
        if name not in self._calls:
            raise NotFoundError("There is no such call. Reload the page.")
        form, call = self._calls[name]
        try:
            request = form.model_validate_json(body or b"{}")
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "The request"
            raise InputError(f"{place}: {first['msg']}.") from None
        return call(caller, request)

    def _studies(self, caller: Caller, _request: _Request) -> list[Document]:
        return [documents.listed(view) for view in self._source.client(caller).studies()]

    def _changes(self, caller: Caller, request: _Request) -> Document:
        mirror = self._mirror(request.study, caller.namespaces)
        changes = mirror.since(self._source.client(caller), request.cursor)
        return {**changes, "readOnly": caller.read_only}

    def _insights(self, caller: Caller, request: _Request) -> Document:
        return self._mirror(request.study, caller.namespaces).insights(self._source.client(caller))

    def _confirmation(self, caller: Caller, request: _Request) -> Document | None:
        client = self._source.client(caller)

        def trials_of(name: str) -> list[TrialView]:
            return self._mirror(name, caller.namespaces).contents(client)[1]

        return confirmation.card(client, request.study, trials_of)

    def _compare(self, caller: Caller, request: _Request) -> Document:
        return documents.comparison(compare(self._source.client(caller), request.studies))

    def _curves(self, caller: Caller, request: _Request) -> list[Document]:
        found = self._source.client(caller).thinned_curves(
            request.study, request.metric, request.groups, request.max_steps, request.first_steps
        )
        return [documents.curve(curve) for curve in found]

    def _details(self, caller: Caller, request: _Request) -> Document:
        return documents.details(self._source.client(caller).trial(request.study, request.trial))

    def _log(self, caller: Caller, request: _Request) -> str:
        lines = self._source.client(caller).log_tail(request.study, request.trial, request.attempt)
        return "\n".join(lines)

    def _stop_study(self, caller: Caller, request: _Request) -> str:
        return self._source.client(caller).stop_study(request.study).state

    def _stop_trial(self, caller: Caller, request: _Request) -> str:
        return self._source.client(caller).stop_trial(request.study, request.trial).state

    def _exclude(self, caller: Caller, request: _Request) -> list[int]:
        return self._source.client(caller).exclude(request.study, request.trials, undo=request.undo)

    def _retry_plan(self, caller: Caller, request: _Request) -> Document:
        """Return the failed trials that can run again, and a command if nothing here runs them."""
        # Imported here, since it brings every reader of study files.
        from hpt_orchestrator.client.amending import failed_trials

        mirror = self._mirror(request.study, caller.namespaces)
        study, trials = mirror.contents(self._source.client(caller))
        named = (trial for trial in trials if trial.number in request.trials or not request.trials)
        command = shlex.join(["hpt", "retry", study.name, *map(str, request.trials)])
        return {
            "trials": failed_trials(study, named),
            "command": None if self._source.resumer(caller, study) else command,
        }

    def _retry(self, caller: Caller, request: _Request) -> list[int]:
        study = self._source.client(caller).study(request.study)
        resumer = self._source.resumer(caller, study)
        if not caller.read_only:  # Such a caller is told that instead, by the retry itself.
            if not (request.trials or study.trial_counts.get("failed")):
                raise ConflictError(f"Study {study.name} has no failed trials.")
            # The user agreed to what the dialog said, and that may have been true only then.
            if study.state != "running" and not request.resume:
                raise ConflictError(
                    f"Study {study.name} is no longer running, so a retry would start it again. "
                    "Nothing was done."
                )
        if resumer is None:
            raise ConflictError(f"Nothing is running study {study.name} now. Use `hpt retry`.")
        return resumer.retry(study.name, request.trials)
