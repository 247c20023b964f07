"""Decides what a request runs, and in which study.

A stored confirmation is used again only if all its scores belong in the answer. Otherwise it is
left as it is, and the next free name is taken.
"""

import itertools
import json
import random
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hpt_orchestrator.client import connection
from hpt_orchestrator.client.amending import as_stored
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.confirming import candidates, definition, reach, seeds
from hpt_orchestrator.client.confirming.candidates import Candidate
from hpt_orchestrator.client.confirming.request import Request, Search
from hpt_orchestrator.client.confirming.seeds import Columns
from hpt_orchestrator.client.shipping import why_no_best
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.engine.attempts.code_version import CodeWatch
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.submission import new_record
from hpt_orchestrator.engine.uploads.packing import pack
from hpt_orchestrator.formats import stored
from hpt_orchestrator.formats.native import repeats
from hpt_orchestrator.formats.native.origin import Origin, origin_of
from hpt_orchestrator.formats.native.reader import read_native
from hpt_orchestrator.model import confirmation, placeholders
from hpt_orchestrator.model.errors import ConflictError, HptError, InputError, UnknownCallError
from hpt_orchestrator.model.space import Params, distinct, identity
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.upload import Archive
from hpt_orchestrator.model.wording import count, listing
from hpt_orchestrator.spec.document import Document


@dataclass(frozen=True)
class Plan:
    search: Search
    request: Request
    study: Study
    archive: Archive | None
    candidates: tuple[Candidate, ...]
    """By the confirmation's point."""
    before: StudyView | None
    """The stored confirmation that it goes on with."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def reference(self) -> str:
        """What to call the confirmation by."""
        return self.search.view.beside(self.study.name)

    @property
    def adds_trials(self) -> bool:
        before = self.before
        return before is None or self.study.planned_trials > before.definition.planned_trials

    @property
    def is_running(self) -> bool:
        return self.before is not None and self.before.state == "running"

    @property
    def is_done(self) -> bool:
        if self.before is None or self.adds_trials:
            return False
        has_ended = self.before.state not in ("running", "interrupted", "stopped")
        return has_ended and self.before.ended_trials >= self.before.planned_trials


class _DiffersError(Exception):
    """Why a stored study cannot answer this request, as the end of a sentence."""


def make_plan(client: Client, home: Home, server: str | None, name: str, request: Request) -> Plan:
    search = Search(client.study(name), client.trials(name))
    _check(search, request)
    whole = as_stored(search.view)
    archive = pack(whole, home)
    code = archive.upload.code if archive else CodeWatch(whole, new_record(whole)).look()
    columns = seeds.repeats_for(search, request)
    is_near = server in (None, connection.service_address(home))
    warnings = _obstacles(search, request, columns, code.digest if is_near or archive else "")
    if stale := seeds.already_used(search, stored.repeats(columns)):
        warnings.append(confirmation.already_used(stale))
    name, near = search.view.own_name, filter(search.view.is_beside, client.studies())
    studies = {view.own_name: view for view in near}
    origin = Origin(
        study=name, code=code.digest, prefix=_unused_prefix(studies), used=[], scores=[]
    )
    draft = _Draft(search, request, columns, origin)

    before, passed_over = None, []
    for view in _earlier(name, request, studies):
        try:
            draft, before = draft.continuing(view, client.trials(view.name)), view
            break
        except _DiffersError as why:
            passed_over.append(f"{view.name} {why}")
    if request.name and passed_over:
        raise ConflictError(f"Study {passed_over[0]}. Pass another --name, or none.")
    own_name = before.own_name if before else request.name or _free_name(name, studies)
    study = draft.read(own_name)
    if archive is not None:  # So that an edit of the study file is no change of code, as before.
        study = replace(study, source=search.view.source)
    notes = _notes(draft, study, before)
    if passed_over and before is None:
        notes.insert(0, f"{passed_over[0]}. It stays as it is, and this one is {own_name}.")
    warnings += _shared_folder(study)
    chosen = tuple(draft.chosen)
    plan = Plan(search, request, study, archive, chosen, before, tuple(notes), tuple(warnings))
    if plan.is_running and plan.adds_trials:
        raise ConflictError(
            f"Study {own_name} is running. Ask for more once it has ended: "
            f"`hpt wait {shlex.quote(own_name)}` waits for that."
        )
    return plan


def service_for(plan: Plan, client: Client, home: Home, server: str | None) -> Client | None:
    """Return the service that is to run it, or None to run it here."""
    if server is None and plan.search.view.served and connection.service_address(home):
        return connection.connect_to_service(home, None)
    return None if server is None else client


def _check(search: Search, request: Request) -> None:
    view = search.view
    if type(request.top) is not int or request.top < 1:
        raise InputError(f"top must be a whole number from 1, but it is {request.top!r}.")
    for name in request.params.keys() & request.repeats.keys():
        raise InputError(f"{name} is given both one value and repeats. Keep one of the two.")
    if view.best is None:
        raise HptError(f"{why_no_best(view)}, so it has no best points to confirm.")
    if not view.dir:
        raise UnknownCallError("This service is too old to confirm a study. Have it upgraded.")


def _obstacles(search: Search, request: Request, columns: Columns, code: str) -> list[str]:
    warnings = []
    for name in (*request.params, *columns):
        if found := reach.obstacle(search, name, code):
            if found.is_certain:
                is_seed = name in columns and name == seeds.seed_name(search)
                other = f" {seeds.OTHER_WAYS}" if is_seed else ""
                raise InputError(f"{found.message}{other} Nothing was run.")
            warnings.append(found.message)
    return warnings


def _unused_prefix(studies: Mapping[str, StudyView]) -> int:
    """It is random, since the folders of a deleted confirmation may still be there."""
    origins = filter(None, (origin_of(view.long_form) for view in studies.values()))
    taken, prefixes = {origin.prefix for origin in origins}, range(10_000, 100_000, 10)
    return random.choice([one for one in prefixes if one not in taken] or prefixes)


def _earlier(name: str, request: Request, studies: Mapping[str, StudyView]) -> list[StudyView]:
    """Return the studies that it might go on with, the latest first."""
    pattern = re.escape(request.name) if request.name else rf"{re.escape(name)}-confirm(-\d+)?"
    found = (view for view in studies.values() if re.fullmatch(pattern, view.own_name))
    return sorted(found, key=lambda view: -(view.create_time or 0))


def _free_name(name: str, studies: Mapping[str, StudyView]) -> str:
    numbered = (f"{name}-confirm-{number}" for number in itertools.count(2))
    return next(one for one in itertools.chain([f"{name}-confirm"], numbered) if one not in studies)


class _Draft:
    def __init__(self, search: Search, request: Request, columns: Columns, origin: Origin) -> None:
        self.search, self.request, self.columns, self.origin = search, request, columns, origin
        self.chosen, self.left_out = self._best(request.top)
        if not self.chosen:
            raise InputError(self.left_out[0].notes[0])

    def _best(self, wanted: int) -> tuple[list[Candidate], list[Candidate]]:
        chosen: list[Candidate] = []
        left_out: list[Candidate] = []
        for one in candidates.best_first(self.search, self.request.params, self.columns):
            (left_out if one.left_out else chosen).append(one)
            if len(chosen) >= wanted:
                break
        return chosen, left_out

    def read(self, name: str) -> Study:
        points = [one.params for one in self.chosen]
        rows = stored.repeats(self.columns)
        stale = seeds.already_used(self.search, rows)
        luck = {
            "used": [at for at, row in enumerate(rows) if row in stale],
            "scores": [[t.values[0] for t in one.searched.succeeded] for one in self.chosen],
        }
        made = self.origin.model_copy(update=luck)
        form = definition.derive(self.search, self.request.params, points, self.columns, made)
        view = self.search.view
        if view.served and view.namespace:  # The caller's default may be another.
            form[form["backend"]] = {**form[form["backend"]], "namespace": view.namespace}
        document = Document("hpt confirm", {**form, "name": name})
        return read_native(document, self.search.view.dir)

    def continuing(self, view: StudyView, trials: Sequence[TrialView]) -> "_Draft":
        """Return the draft with that study's points and repeats first, or raise _DiffersError."""
        origin, space = origin_of(view.long_form), view.definition.space
        if origin is None or origin.study != self.origin.study:
            raise _DiffersError(f"is no confirmation of {self.origin.study}")
        draft = _Draft(self.search, self.request, self._columns_after(view), origin)
        ours = json.loads(draft.read(view.own_name).long_form)
        if other := definition.other_settings(view.spec, ours):
            raise _DiffersError(f"differs in its {listing(other)}")
        if origin.code != self.origin.code or ran_several_codes(trials) or self._is_older(trials):
            raise _DiffersError("ran other code")
        listed = [identity(next(space.grid(point))) for point in space.points or [{}]]
        best = self._best(max(self.request.top, len(listed)))[0]
        constants: Params = next(space.grid())
        by_values = {identity({**constants, **one.params}): one for one in best}
        if not by_values.keys() >= set(listed):
            raise _DiffersError("has other points")
        draft.chosen = [by_values[key] for key in dict.fromkeys([*listed, *by_values])]
        return draft

    def _is_older(self, trials: Sequence[TrialView]) -> bool:
        """Return whether the search has since run code that these trials did not.

        That is the only sign of an edit on a service's own disk.
        """
        ours, theirs = (
            max(attempts, key=lambda attempt: attempt.create_time or 0, default=None)
            for attempts in (
                [attempt for trial in group for attempt in trial.attempts]
                for group in (trials, self.search.trials)
            )
        )
        if ours is None or theirs is None:
            return False
        is_later = (theirs.create_time or 0) > (ours.create_time or 0)
        return is_later and theirs.code_digest != ours.code_digest

    def _columns_after(self, view: StudyView) -> Columns:
        old = repeats.long_form(view.definition.space)
        if list(old) != list(self.columns):
            raise _DiffersError("has other repeats")
        merged = {name: distinct([*old[name], *asked]) for name, asked in self.columns.items()}
        rows = [stored.repeats(columns) for columns in (old, self.columns, merged)]
        before, asked, both = ([*map(identity, one)] for one in rows)
        # Its extra seeds count, or else asking for fewer would be a way to pick one's answer.
        is_fewer = asked == before[: len(asked)]
        is_fewer = is_fewer and not seeds.already_used(self.search, rows[0][len(asked) :] or [{}])
        is_more = set(asked) == set(both) and before == both[: len(before)]
        if not (is_fewer or is_more):
            raise _DiffersError("has other repeats")
        return merged


def ran_several_codes(trials: Sequence[TrialView]) -> bool:
    counted = (t for t in trials if t.state == "succeeded" and not t.excluded and t.attempts)
    return len({a.code_digest for t in counted for a in t.attempts[t.first_attempt - 1 :]}) > 1


def _notes(draft: _Draft, study: Study, before: StudyView | None) -> list[str]:
    view, request, found = draft.search.view, draft.request, len(draft.chosen)
    notes = [note for one in (*draft.left_out[:3], *draft.chosen) for note in one.notes]
    if view.state == "running":
        notes.append(f"Study {view.name} is still running, so its best points may yet change.")
    if found < request.top:
        notes.append(f"Study {view.name} has only {count(found, 'distinct finished point')}.")
    if view.objectives[1:]:
        notes.append(f"The Pareto front comes first, in the order of {view.objectives[0].metric}.")
    if before and (
        found > request.top or draft.columns != seeds.repeats_for(draft.search, request)
    ):
        notes.append(f"Everything that {study.name} has run counts. --name starts afresh.")
    if definition.numbers_trials(view.spec):
        notes.append(
            f"{{{{trial.number}}}} starts with {draft.origin.prefix} here, so that no trial gets "
            "the files of one of the search's."
        )
    return notes


def _shared_folder(study: Study) -> list[str]:
    names = set(placeholders.names_in([study.workdir]))
    if not names & set(study.space.names) or any(name.startswith("trial.") for name in names):
        return []
    return [
        f"workdir is {study.workdir}, so a point runs where it ran in the search. If the script "
        "resumes from what it finds there, put {{trial.number}} in that path."
    ]
