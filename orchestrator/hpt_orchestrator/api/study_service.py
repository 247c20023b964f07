"""StudyService, as plain calls from request to response. The server and the client both use it.

Methods have the names of their RPCs. They are called through `gate`, which has checked the caller's
rights and put the study's key in place of its name.

A stream yields None when it has nothing for now, and whoever drives it waits a moment, so that no
thread is held by an idle stream.
"""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.api import analyses, messages, pages, submissions, trial_files, uploads
from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.backends.interface import LOG
from hpt_orchestrator.backends.registry import refuse_if_beyond
from hpt_orchestrator.engine import lease, names, relocation
from hpt_orchestrator.engine.attempts import logs, setups
from hpt_orchestrator.engine.attempts.trial_files import TrialFiles
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.formats.native.origin import origin_of
from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.model import confirmation, doubts, ranking
from hpt_orchestrator.model.callers import Caller
from hpt_orchestrator.model.errors import InputError, NotFoundError, UnavailableError
from hpt_orchestrator.model.records import (
    Attempt,
    AttemptState,
    StoredStudy,
    StudyState,
    Trial,
    TrialState,
    name_in,
)
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.upload import Archive
from hpt_orchestrator.store.snapshot import Snapshot
from hpt_orchestrator.store.store import Store

if TYPE_CHECKING:
    from hpt_orchestrator.engine.orchestrator import Orchestrator

IDLE_SECONDS = 0.1
_WATCH_BATCH = 200

_read_stored = functools.lru_cache(maxsize=512)(read_stored)


def _spec(stored: StoredStudy) -> Study:
    return _read_stored(stored.record.spec, stored.record.dir)


def _trials(
    home: Home,
    snapshot: Snapshot,
    stored: StoredStudy,
    trials: Sequence[Trial],
    with_commands: bool = True,
) -> list[pb.Trial]:
    attempts = snapshot.attempts(stored.id, trials)
    record, spec = stored.record, _spec(stored)
    # With no owner, nobody knows whether its jobs still run, so their time stands still.
    frozen_at = None if lease.has_live_owner(stored) else stored.owner_time
    located = (relocation.located(trial, record, spec, home.path) for trial in trials)
    return [
        messages.trial(stored, spec, t, attempts[t.number], frozen_at, with_commands)
        for t in located
    ]


def _attempts(
    snapshot: Snapshot, stored: StoredStudy, number: int, wanted: int
) -> tuple[Trial, list[Attempt]]:
    """Return a trial with the attempt of that number, or for 0 with all of them."""
    trial = snapshot.trial(stored, number)
    chosen = [a for a in snapshot.attempts(stored.id, [trial])[number] if wanted in (0, a.number)]
    if wanted and not chosen:
        raise NotFoundError(f"Trial {number} has no attempt {wanted}.")
    return trial, chosen


def _best(snapshot: Snapshot, stored: StoredStudy, spec: Study) -> ranking.Result[Trial] | None:
    if spec.objective is None:
        return None
    repeats = len(spec.space.repeats)
    if repeats > 1 or spec.objectives[1:]:
        trials = snapshot.trials(stored.id, state=TrialState.SUCCEEDED)
    else:
        # Without repeats the best trial is the best point, so one record is decoded, not thousands.
        best = ranking.best_of(spec.objective, snapshot.extreme_scores(stored.id))
        trials = [] if best is None else [snapshot.trial(stored, best)]
    return next(iter(ranking.ranked(spec.objectives, ranking.results(trials, repeats))), None)


def _doubts(
    snapshot: Snapshot, stored: StoredStudy, spec: Study, best: ranking.Result[Trial]
) -> list[str]:
    warnings = doubts.standing(stored.record, snapshot.events(stored.id, level="warning"))
    found = doubts.about(spec, best, warnings, setups.against_latest(snapshot, stored, spec, best))
    if origin := origin_of(spec.long_form):
        results = ranking.results(snapshot.trials(stored.id), best.repeats)
        found += confirmation.doubts(spec, results, origin.used, origin.scores)
    return found


def _study(home: Home, snapshot: Snapshot, stored: StoredStudy, caller: Caller) -> pb.Study:
    spec = _spec(stored)
    best = _best(snapshot, stored, spec)
    shown = _trials(home, snapshot, stored, [ranking.lead(best)])[0] if best else None
    warnings = _doubts(snapshot, stored, spec, best) if best else []
    spec = replace(spec, lineage=stored.record.lineage)
    counts, points = snapshot.trial_counts(stored.id), snapshot.point_count(stored.id)
    values = best.values if best else ()
    reference = names.reference(snapshot, caller, stored.record)
    return messages.study(stored, spec, counts, points, shown, values, warnings, reference)


class StudyService:
    def __init__(
        self,
        home: Home,
        store: Store,
        orchestrator: Callable[[], "Orchestrator"],
        caller: Caller,
        default_namespace: str,
        about: dict[str, str],
    ) -> None:
        """The orchestrator is made only if needed: reading a study should not import Optuna.

        `about` is for the log, and learns which study was sent even if that is then refused.
        """
        self._about = about
        self._default_namespace = default_namespace
        self._home = home
        self._store = store
        self._orchestrator = orchestrator
        self._caller = caller

    def SubmitStudy(self, request: pb.SubmitStudyRequest) -> pb.SubmitStudyResponse:
        study, events = self._submit(request, None)
        return pb.SubmitStudyResponse(study=study, events=events)

    def UploadStudy(self, requests: Sequence[pb.UploadStudyRequest]) -> pb.UploadStudyResponse:
        archive = uploads.archive_of(requests)
        study, events = self._submit(requests[0].study, archive)
        return pb.UploadStudyResponse(study=study, events=events)

    def _submit(
        self, request: pb.SubmitStudyRequest, archive: Archive | None
    ) -> tuple[pb.Study, list[pb.Event]]:
        from hpt_orchestrator.engine.submission import Submission

        asked = Submission(self._sent(request), archive, request.revise, caller=self._caller)
        changes = self._orchestrator().take(asked)
        assert changes.study is not None
        return self._read_study(changes.study.key), [*map(messages.event, changes.events)]

    def _sent(self, request: pb.SubmitStudyRequest) -> Study:
        # Imported here, since a command that only reads studies needs no collector.
        from hpt_orchestrator.engine.reports.collection import check_submitted

        study = submissions.study_of(request)
        namespaces = self._caller.namespaces
        namespace = study.settings.stated_namespace or self._default_namespace
        self._about.setdefault("study", study.name)
        self._about.setdefault("namespace", namespace)
        refuse_if_beyond(study, namespaces)
        if self._orchestrator().serving:
            check_submitted(study, self._home.path, namespace if namespaces else "")
        return study

    def _corrected(self, key: str, request: Any) -> Study | None:
        name = name_in(key)
        study = self._sent(request.corrected) if request.HasField("corrected") else None
        if study is not None and study.name != name:
            raise InputError(f"corrected: is the study {study.name}, not {name}.")
        return study

    def GetStudy(self, request: pb.GetStudyRequest) -> pb.GetStudyResponse:
        with self._store.snapshot() as snapshot:
            stored = snapshot.study(request.name)
            standing = doubts.standing(stored.record, snapshot.events(stored.id, level="warning"))
            warnings = map(messages.event, standing + self._home.troubles(stored.record))
            versions = map(
                messages.version, snapshot.versions(stored) if request.with_versions else ()
            )
            risk = None
            if request.with_pruning_risk:
                risk = analyses.risk_of_pruning(snapshot, stored.id, _spec(stored))
            return pb.GetStudyResponse(
                study=_study(self._home, snapshot, stored, self._caller),
                warnings=warnings,
                pruning_risk=risk,
                versions=versions,
                default_namespace=self._default_namespace,
            )

    def ListStudies(self, request: pb.ListStudiesRequest) -> pb.ListStudiesResponse:
        size, after = pages.size(request.page_size), pages.key(request.page_token, str)
        found: list[tuple[str, StoredStudy]] = []
        place, caller = after[0] if after else "", self._caller
        with self._store.snapshot() as snapshot:
            while len(found) <= size and (page := snapshot.studies_after(place, size + 1)):
                found += [one for one in page.items() if caller.reaches(one[1].record.namespace)]
                *_, place = page
            return pb.ListStudiesResponse(
                studies=[_study(self._home, snapshot, one, caller) for _, one in found[:size]],
                next_page_token=pages.token([found[size - 1][0]]) if found[size:] else "",
            )

    def WatchStudy(self, request: pb.WatchStudyRequest) -> Iterator[pb.WatchStudyResponse | None]:
        revision, running, due = -1, True, 0.0
        while running:
            responses = []
            try:
                with self._store.snapshot() as snapshot:
                    stored = snapshot.study(request.name)
                    running = lease.shown_state(stored) is StudyState.RUNNING
                    if not running or (stored.revision != revision and time.monotonic() >= due):
                        began = time.thread_time()
                        responses = self._changes(snapshot, stored, revision)
                        revision = stored.revision
                        # With hundreds of busy trials, watching still takes only 5% of a core.
                        due = time.monotonic() + min(19 * (time.thread_time() - began), 1.0)
            except UnavailableError:
                if revision < 0:
                    raise
                # The study keeps running through a store outage, so the watch does too.
                running = True
            for response in responses:
                # The owner may have died since we looked, and that state must be the last one.
                running = response.study.state == pb.STUDY_STATE_RUNNING
                yield response
            if running:
                yield None

    def StopStudy(self, request: pb.StopStudyRequest) -> pb.StopStudyResponse:
        self._orchestrator().stop_study(request.name)
        return pb.StopStudyResponse(study=self._read_study(request.name))

    def DeleteStudy(self, request: pb.DeleteStudyRequest) -> pb.DeleteStudyResponse:
        limit = request.ended_before.seconds + request.ended_before.nanos / 1e9
        ended_before = limit if request.HasField("ended_before") else None
        left = self._orchestrator().delete_study(request.name, ended_before)
        return pb.DeleteStudyResponse(leftovers=left)

    def RetryStudy(self, request: pb.RetryStudyRequest) -> pb.RetryStudyResponse:
        study = self._corrected(request.name, request)
        trials = self._orchestrator().retry(request.name, (), study, self._caller)
        return pb.RetryStudyResponse(trials=trials)

    def RetryTrials(self, request: pb.RetryTrialsRequest) -> pb.RetryTrialsResponse:
        if not request.trials:
            raise InputError("trials: name at least one. RetryStudy runs the failed ones again.")
        name, study = request.study, self._corrected(request.study, request)
        return pb.RetryTrialsResponse(
            trials=self._orchestrator().retry(name, set(request.trials), study, self._caller)
        )

    def ExcludeTrials(self, request: pb.ExcludeTrialsRequest) -> pb.ExcludeTrialsResponse:
        from hpt_orchestrator.engine.exclusion import Exclusion

        corrected = self._corrected(request.study, request)
        asked = Exclusion(set(request.trials), request.outdated, request.undo, corrected)
        return pb.ExcludeTrialsResponse(trials=self._orchestrator().exclude(request.study, asked))

    def GetTrial(self, request: pb.GetTrialRequest) -> pb.GetTrialResponse:
        return pb.GetTrialResponse(trial=self._read_trial(request.study, request.number))

    def ListTrials(self, request: pb.ListTrialsRequest) -> pb.ListTrialsResponse:
        size, start = pages.size(request.page_size), pages.key(request.page_token, int)
        with self._store.snapshot() as snapshot:
            stored = snapshot.study(request.study)
            if request.sample_size:
                goal = _spec(stored).objective
                maximize = goal is not None and goal.goal == "maximize"
                most = min(pages.size(request.sample_size), pages.MOST_SAMPLED)
                found = snapshot.sample_of_trials(stored.id, most, maximize)
                return pb.ListTrialsResponse(trials=_trials(self._home, snapshot, stored, found))
            found = snapshot.trials(stored.id, start[0] if start else 0, size + 1)
            return pb.ListTrialsResponse(
                trials=_trials(self._home, snapshot, stored, found[:size]),
                next_page_token=pages.token([found[size].number]) if found[size:] else "",
            )

    def StopTrial(self, request: pb.StopTrialRequest) -> pb.StopTrialResponse:
        self._orchestrator().stop_trial(request.study, request.number)
        return pb.StopTrialResponse(trial=self._read_trial(request.study, request.number))

    def ListMetrics(self, request: pb.ListMetricsRequest) -> pb.ListMetricsResponse:
        size = pages.size(request.page_size)
        after = pages.key(request.page_token, int, int, str, int)
        with self._store.snapshot() as snapshot:
            stored = snapshot.study(request.study)
            trial = (
                snapshot.trial(stored, request.trial).number if request.HasField("trial") else None
            )
            found = snapshot.metrics(stored.id, trial, request.name, after, size + 1)
        return pb.ListMetricsResponse(
            metrics=[metric._asdict() for metric in found[:size]],
            next_page_token=pages.token(found[size - 1][:4]) if found[size:] else "",
        )

    def ReadLog(self, request: pb.ReadLogRequest) -> Iterator[pb.ReadLogResponse | None]:
        offsets: dict[int, int] = {}
        while True:
            # The state is read before the log, so that the last lines cannot be missed.
            with self._store.snapshot() as snapshot:
                stored = snapshot.study(request.study)
                trial, chosen = _attempts(snapshot, stored, request.trial, request.attempt)
            for attempt in chosen:
                log = self._home.attempt_folder(stored.record, attempt) / LOG
                while True:
                    offset = offsets.get(attempt.number, 0)
                    data, offsets[attempt.number] = logs.read(log, offset)
                    if offsets[attempt.number] == offset:
                        break
                    yield pb.ReadLogResponse(attempt=attempt.number, data=data)
            done = chosen[0].state is AttemptState.ENDED if request.attempt else trial.state.ended
            if not request.follow or done or not lease.has_live_owner(stored):
                return
            yield None

    def ReadChanges(self, request: pb.ReadChangesRequest) -> Iterator[pb.ReadChangesResponse]:
        seen = pages.key(request.cursor, str, int, str)
        with self._store.snapshot() as snapshot:
            stored = snapshot.study(request.name)
            # An owner's death changes the state that is shown, but not the revision.
            now = [stored.record.uid, stored.revision, lease.shown_state(stored).value]
            if now == seen:
                return
            whole = now[:1] != seen[:1]
            after, with_commands = -1 if whole else seen[1], not request.without_commands
            changes = self._changes(snapshot, stored, after, "warning", with_commands)
        for change in changes:
            yield pb.ReadChangesResponse(
                study=change.study,
                trials=change.trials,
                warnings=change.events,
                cursor=pages.token(now),
                whole=whole,
            )

    def GetCurves(self, request: pb.GetCurvesRequest) -> pb.GetCurvesResponse:
        with self._store.snapshot() as snapshot:
            return pb.GetCurvesResponse(curves=analyses.curves(snapshot, request))

    def ReadCurves(self, request: pb.ReadCurvesRequest) -> Iterator[pb.ReadCurvesResponse]:
        analyses.check_metric_name(request.metric)
        with self._store.snapshot() as snapshot:
            stored = snapshot.study(request.study)
            if request.HasField("trial"):
                numbers: Sequence[int] = [snapshot.trial(stored, request.trial).number]
            else:
                numbers = snapshot.trial_numbers(stored.id)
        for number in numbers:
            # A slow client must not hold a transaction open.
            with self._store.snapshot() as snapshot:
                pieces = list(analyses.whole_curves(snapshot, stored.id, number, request.metric))
            yield from pieces

    def GetImportances(self, request: pb.GetImportancesRequest) -> pb.GetImportancesResponse:
        with self._store.snapshot() as snapshot:
            stored = snapshot.study(request.study)
        shares = analyses.importances(self._store, stored.id, _spec(stored))
        return pb.GetImportancesResponse(importances=shares)

    def GetLogTail(self, request: pb.GetLogTailRequest) -> pb.GetLogTailResponse:
        with self._store.snapshot() as snapshot:
            stored = snapshot.study(request.study)
            chosen = _attempts(snapshot, stored, request.trial, request.attempt)[1]
        if not chosen:
            return pb.GetLogTailResponse()
        log = self._home.attempt_folder(stored.record, chosen[-1]) / LOG
        return pb.GetLogTailResponse(lines=logs.tail(log))

    def ReadTrialFiles(
        self, request: pb.ReadTrialFilesRequest
    ) -> Iterator[pb.ReadTrialFilesResponse | None]:
        files = TrialFiles(self._home, self._store, lambda: self._orchestrator().site.backends)
        with contextlib.closing(files.read(request.study, request.trial, request.attempt)) as parts:
            for part in parts:
                yield None if part is None else trial_files.message(part)

    def _read_study(self, name: str) -> pb.Study:
        with self._store.snapshot() as snapshot:
            return _study(self._home, snapshot, snapshot.study(name), self._caller)

    def _read_trial(self, study: str, number: int) -> pb.Trial:
        with self._store.snapshot() as snapshot:
            stored = snapshot.study(study)
            return _trials(self._home, snapshot, stored, [snapshot.trial(stored, number)])[0]

    def _changes(
        self,
        snapshot: Snapshot,
        stored: StoredStudy,
        revision: int,
        level: str | None = None,
        with_commands: bool = True,
    ) -> list[pb.WatchStudyResponse]:
        """Return what changed after a revision, in messages small enough for any client."""
        study = _study(self._home, snapshot, stored, self._caller)
        changed = snapshot.trials(stored.id, changed_after=revision)
        trials = _trials(self._home, snapshot, stored, changed, with_commands)
        standing = doubts.standing(stored.record, snapshot.events(stored.id, revision, level))
        events = [messages.event(event) for event in standing]
        return [
            pb.WatchStudyResponse(
                study=study,
                trials=trials[at : at + _WATCH_BATCH],
                events=events[at : at + _WATCH_BATCH],
            )
            for at in range(0, max(len(trials), len(events), 1), _WATCH_BATCH)
        ]
