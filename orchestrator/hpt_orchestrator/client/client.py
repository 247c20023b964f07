"""The client. It speaks StudyService's messages, whatever carries them."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from hpt_orchestrator.api import pages, trial_files, uploads
from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.client import views
from hpt_orchestrator.client.views import (
    Changes,
    CurveView,
    EventView,
    PruningRiskView,
    StudyView,
    TokenView,
    TrialView,
    Update,
    VersionView,
)
from hpt_orchestrator.model.curve import Series
from hpt_orchestrator.model.errors import InputError, NotFoundError, UnknownCallError
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.trial_files import Part
from hpt_orchestrator.model.upload import Archive

_NO_ADMIN = "This service is too old for users' tokens and backups. Have it upgraded."


class Transport(Protocol):
    def call(self, method: str, request: Any) -> Any: ...

    def stream(self, method: str, request: Any) -> Iterator[Any]: ...


class MetricView(NamedTuple):
    trial: int
    attempt: int
    name: str
    step: int
    value: float


def _reports(
    trial: int, attempts: Sequence[int], name: str, steps: Sequence[int], values: Sequence[float]
) -> list[MetricView]:
    columns = zip(attempts, steps, values, strict=True)
    return [MetricView(trial, attempt, name, step, value) for attempt, step, value in columns]


def _request_for(study: Study, revise: bool = False) -> pb.SubmitStudyRequest:
    # Imported here, since most commands that talk to a service never need the readers.
    from hpt_orchestrator.api.submissions import request_for

    return request_for(study, revise)


@contextlib.contextmanager
def _if_too_old(message: str) -> Iterator[None]:
    try:
        yield
    except UnknownCallError:
        raise UnknownCallError(message) from None


class Client:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def submit(self, study: Study, archive: Archive | None = None) -> StudyView:
        return self.send(study, archive).study

    def send(self, study: Study, archive: Archive | None = None, revise: bool = False) -> Update:
        """Submit a study, and return it with the events that this caused."""
        request = _request_for(study, revise)
        if revise:
            self._refuse_if_unversioned(study.name)
        if archive is None:
            response = self._transport.call("SubmitStudy", request)
        else:
            with _if_too_old(
                f"{study.backend}.upload: this service is too old to take a folder, so nothing "
                "was submitted. Have it upgraded, or put the code in the image."
            ):
                requests = uploads.requests_for(request, archive)
                response = self._transport.call("UploadStudy", requests)
        return Update(views.study(response.study), (), tuple(map(views.event, response.events)))

    def _refuse_if_unversioned(self, name: str) -> None:
        """An older service would ignore `revise`, and so never run a listed point."""
        with contextlib.suppress(NotFoundError, InputError):  # Several may have the name.
            if not self._transport.call("GetStudy", pb.GetStudyRequest(name=name)).study.version:
                raise UnknownCallError(
                    "This service is too old to revise a study, so nothing was submitted. "
                    "Have it upgraded."
                )

    def studies(self) -> list[StudyView]:
        request = pb.ListStudiesRequest()
        return [
            views.study(s) for page in self._pages("ListStudies", request) for s in page.studies
        ]

    def study(self, name: str) -> StudyView:
        return views.study(self._transport.call("GetStudy", pb.GetStudyRequest(name=name)).study)

    def stored_as(self, study: Study) -> StudyView | None:
        """Return the study of that name and namespace, if that is plain without submitting it."""
        stated = study.settings.stated_namespace
        for name in (*([f"{stated}/{study.name}"] if stated else []), study.name):
            with contextlib.suppress(NotFoundError, InputError):
                response = self._transport.call("GetStudy", pb.GetStudyRequest(name=name))
                view, meant = views.study(response.study), stated or response.default_namespace
                is_own = meant in ("", view.namespace) or (view.dir == study.dir and not stated)
                return view if is_own or not (view.served and view.namespace) else None
        return None

    def warnings(self, name: str) -> list[EventView]:
        response = self._transport.call("GetStudy", pb.GetStudyRequest(name=name))
        return [views.event(warning) for warning in response.warnings]

    def pruning_risk(self, name: str) -> PruningRiskView | None:
        """Return None if there is nothing to say, or if the service is too old to say it."""
        request = pb.GetStudyRequest(name=name, with_pruning_risk=True)
        response = self._transport.call("GetStudy", request)
        found = response.HasField("pruning_risk")
        return views.pruning_risk(response.pruning_risk) if found else None

    def versions(self, name: str) -> list[VersionView]:
        """Return nothing for a study that was never revised."""
        response = self._transport.call(
            "GetStudy", pb.GetStudyRequest(name=name, with_versions=True)
        )
        return [views.version(one) for one in response.versions]

    def watch(self, name: str) -> Iterator[Update]:
        """Yield the study's history, then its changes until it stops running."""
        for response in self._transport.stream("WatchStudy", pb.WatchStudyRequest(name=name)):
            trials, events = map(views.trial, response.trials), map(views.event, response.events)
            yield Update(views.study(response.study), tuple(trials), tuple(events))

    def changes(self, name: str, cursor: str = "", with_commands: bool = True) -> Changes | None:
        """Return what is new since the cursor of an earlier answer, if anything is."""
        request = pb.ReadChangesRequest(
            name=name, cursor=cursor, without_commands=not with_commands
        )
        parts = list(self._transport.stream("ReadChanges", request))
        if not parts:
            return None
        trials = tuple(views.trial(trial) for part in parts for trial in part.trials)
        warnings = tuple(views.event(event) for part in parts for event in part.warnings)
        last = parts[-1]
        return Changes(Update(views.study(last.study), trials, warnings), last.cursor, last.whole)

    def trials(self, study: str, sample_size: int = 0) -> list[TrialView]:
        """With `sample_size`, at least that many of the best and an even sample of the rest."""
        request = pb.ListTrialsRequest(study=study, page_size=500, sample_size=sample_size)
        return [views.trial(t) for page in self._pages("ListTrials", request) for t in page.trials]

    def trial(self, study: str, number: int) -> TrialView:
        request = pb.GetTrialRequest(study=study, number=number)
        return views.trial(self._transport.call("GetTrial", request).trial)

    def metrics(self, study: str, trial: int | None = None, name: str = "") -> Iterator[MetricView]:
        """Yield what every attempt reported, whether or not it is part of a curve."""
        request = pb.ListMetricsRequest(
            study=study, trial=trial, name=name, page_size=pages.LARGEST_SIZE
        )
        for page in self._pages("ListMetrics", request):
            yield from (
                MetricView(m.trial, m.attempt, m.name, m.step, m.value) for m in page.metrics
            )

    def step_times(self, study: str, trial: int, name: str, steps: int) -> dict[int, float]:
        """Return when the trial's first attempt reported its first steps, if the service says."""
        request = pb.ListMetricsRequest(study=study, trial=trial, name=name, page_size=steps)
        found = self._transport.call("ListMetrics", request).metrics
        return {m.step: m.unix_time for m in found if m.attempt == 1 and m.unix_time}

    def curves(self, study: str, trial: int | None = None, name: str = "") -> Iterator[MetricView]:
        """Yield the reports that make up the curves, by trial, name and step."""
        request = pb.ReadCurvesRequest(study=study, trial=trial, metric=name)
        try:
            for piece in self._transport.stream("ReadCurves", request):
                yield from _reports(
                    piece.trial, piece.attempts, piece.metric, piece.steps, piece.values
                )
        except UnknownCallError:
            # An older service has only the listing, which does not say what is hidden.
            found: defaultdict[tuple[int, str], Series] = defaultdict(Series)
            for one in self.metrics(study, trial, name):
                found[one.trial, one.name].add(one.attempt, "", one.step, one.value)
            for (number, metric), series in sorted(found.items()):
                yield from _reports(number, series.attempts, metric, series.steps, series.numbers)

    def thinned_curves(
        self,
        study: str,
        metric: str,
        groups: Sequence[Sequence[int]],
        max_steps: int = 0,
        first_steps: Sequence[int] = (),
    ) -> list[CurveView]:
        """Return a curve for each group of trials, perhaps only from a step on."""
        sources = [pb.CurveSource(trials=group) for group in groups]
        for source, step in zip(sources, first_steps, strict=False):
            source.first_step = step
        found: list[CurveView] = []
        for at in range(0, len(sources), pages.MOST_CURVES):
            batch = sources[at : at + pages.MOST_CURVES]
            request = pb.GetCurvesRequest(
                study=study, metric=metric, sources=batch, max_steps=max_steps
            )
            found += map(views.curve, self._transport.call("GetCurves", request).curves)
        return found

    def importances(self, study: str) -> dict[str, float]:
        """Return each searched parameter's share, the largest first."""
        response = self._transport.call("GetImportances", pb.GetImportancesRequest(study=study))
        return dict(sorted(response.importances.items(), key=lambda item: (-item[1], item[0])))

    def log_tail(self, study: str, trial: int, attempt: int = 0) -> list[str]:
        request = pb.GetLogTailRequest(study=study, trial=trial, attempt=attempt)
        return list(self._transport.call("GetLogTail", request).lines)

    def log(
        self, study: str, trial: int, attempt: int = 0, follow: bool = False
    ) -> Iterator[tuple[int, bytes]]:
        """Yield pieces of the log, each with its attempt's number."""
        request = pb.ReadLogRequest(study=study, trial=trial, attempt=attempt, follow=follow)
        for response in self._transport.stream("ReadLog", request):
            yield response.attempt, response.data

    def trial_files(self, study: str, trial: int, attempt: int = 0) -> Generator[Part, None, None]:
        """Yield an ended trial's config and checkpoint folder, in parts."""
        request = pb.ReadTrialFilesRequest(study=study, trial=trial, attempt=attempt)
        for response in self._transport.stream("ReadTrialFiles", request):
            yield trial_files.part_of(response)

    def stop_study(self, name: str) -> StudyView:
        return views.study(self._transport.call("StopStudy", pb.StopStudyRequest(name=name)).study)

    def stop_trial(self, study: str, number: int) -> TrialView:
        request = pb.StopTrialRequest(study=study, number=number)
        return views.trial(self._transport.call("StopTrial", request).trial)

    def retry(
        self, name: str, trials: Collection[int] = (), corrected: Study | None = None
    ) -> list[int]:
        """Run these trials from nothing, or else the failed ones, and return their numbers."""
        sent = _request_for(corrected) if corrected else None
        if not trials:
            failed = pb.RetryStudyRequest(name=name, corrected=sent)
            return list(self._transport.call("RetryStudy", failed).trials)
        with _if_too_old("This service is too old to run a chosen trial again. Have it upgraded."):
            request = pb.RetryTrialsRequest(study=name, trials=trials, corrected=sent)
            return list(self._transport.call("RetryTrials", request).trials)

    def exclude(
        self,
        name: str,
        trials: Collection[int] = (),
        outdated: bool = False,
        undo: bool = False,
        corrected: Study | None = None,
    ) -> list[int]:
        """Return the trials that this has changed."""
        sent = _request_for(corrected) if corrected else None
        request = pb.ExcludeTrialsRequest(
            study=name, trials=trials, outdated=outdated, undo=undo, corrected=sent
        )
        with _if_too_old("This service is too old to exclude trials. Have it upgraded."):
            return list(self._transport.call("ExcludeTrials", request).trials)

    def delete(self, name: str, ended_before: float | None = None) -> list[str]:
        """Return what could not be removed from its cluster."""
        request = pb.DeleteStudyRequest(name=name)
        if ended_before is not None:
            request.ended_before.FromNanoseconds(int(ended_before * 1e9))
        return list(self._transport.call("DeleteStudy", request).leftovers)

    def ended_before(self, moment: float) -> list[StudyView]:
        return [view for view in self.studies() if view.end_time and view.end_time < moment]

    def create_token(
        self, user: str, namespaces: Sequence[str], read_only: bool, seconds: float
    ) -> tuple[str, TokenView, list[str]]:
        """Return the secret, what it allows, and warnings."""
        request = pb.CreateTokenRequest(
            user=user, namespaces=namespaces, read_only=read_only, lifetime_seconds=seconds
        )
        with _if_too_old(_NO_ADMIN):
            made = self._transport.call("CreateToken", request)
        return made.secret, views.token(made.token), list(made.warnings)

    def tokens(self) -> list[TokenView]:
        with _if_too_old(_NO_ADMIN):
            listed = self._transport.call("ListTokens", pb.ListTokensRequest())
        return [views.token(one) for one in listed.tokens]

    def revoke_token(self, token_id: str) -> TokenView:
        with _if_too_old(_NO_ADMIN):
            revoked = self._transport.call("RevokeToken", pb.RevokeTokenRequest(id=token_id))
        return views.token(revoked.token)

    def back_up(self, write: Callable[[bytes], object], with_checkpoints: bool = True) -> int:
        """Return how many studies were written."""
        request, studies = pb.ReadBackupRequest(without_checkpoints=not with_checkpoints), 0
        with _if_too_old(_NO_ADMIN):
            for response in self._transport.stream("ReadBackup", request):
                write(response.piece)
                studies = response.studies
        return studies

    def restore(
        self, pieces: Iterable[bytes], copy: bool | None = None
    ) -> pb.RestoreBackupResponse:
        requests = (pb.RestoreBackupRequest(piece=piece, copy=copy) for piece in pieces)
        with _if_too_old(_NO_ADMIN):
            restored: pb.RestoreBackupResponse = self._transport.call("RestoreBackup", requests)
        return restored

    def _pages(self, method: str, request: Any) -> Iterator[Any]:
        while True:
            page = self._transport.call(method, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token
