"""A study's trials and their ranking, kept up to date so that a page is sent only what it lacks."""

import secrets
import threading
import time

from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import EventView, StudyView, TrialView, VersionView
from hpt_orchestrator.model import extents, ranking
from hpt_orchestrator.model.dimensions import Dimensions
from hpt_orchestrator.web import advice, documents, failures, metrics
from hpt_orchestrator.web.documents import Document

_PAUSE_FACTOR = 10
"""Wait this many times as long as insights took to compute, since verdicts share this process."""
_LONGEST_PAUSE_SECONDS = 30


class Mirror:
    def __init__(self, name: str, with_commands: bool = False) -> None:
        self._name, self._with_commands = name, with_commands
        self._lock, self._insights_lock = threading.Lock(), threading.Lock()
        self._cursor = ""
        self._generation = ""
        """Changes when the name comes to mean another study, which voids every page's cursor."""
        self._version = 0
        self._study: StudyView | None = None
        # Each trial, each point and the ranking are kept with the version that last changed them.
        self._trials: dict[int, tuple[int, TrialView]] = {}
        self._points: dict[int, tuple[int, ranking.Result[TrialView]]] = {}
        self._ranking: tuple[int, list[int]] = (0, [])
        self._failures: tuple[int, Document] = (0, {})
        self._metrics: list[str] = []
        self._dimensions: Dimensions = {}
        self._warnings: list[EventView] = []
        self._versions: list[VersionView] = []
        self._insights: Document = {}
        self._insights_of: tuple[str, object] = ("", None)
        self._paused_until = 0.0

    def since(self, client: Client, cursor: str) -> Document:
        """Return what a page has not seen. The cursor is from its last answer, or empty."""
        with self._lock:
            study = self._refresh(client)
            generation, _, seen = cursor.partition(".")
            whole = generation != self._generation or not (seen.isdecimal() and len(seen) < 20)
            after = -1 if whole else int(seen)
            answer: Document = {"cursor": f"{self._generation}.{self._version}", "now": time.time()}
            if after == self._version:
                return answer
            rows = [documents.row(t) for version, t in self._trials.values() if version > after]
            points = [documents.point(p) for version, p in self._points.values() if version > after]
            version, ranked = self._ranking
            return {
                **answer,
                "whole": whole,
                "study": documents.study(study, self._warnings, self._dimensions, self._versions),
                "metrics": self._metrics,
                "trials": rows,
                "points": points,
                **({"ranked": ranked} if version > after else {}),
                **({"failures": self._failures[1]} if self._failures[0] > after else {}),
            }

    def contents(self, client: Client) -> tuple[StudyView, list[TrialView]]:
        with self._lock:
            return self._refresh(client), [trial for _, trial in self._trials.values()]

    def insights(self, client: Client) -> Document:
        """Return importances and advice, which may be marked `stale`."""
        with self._insights_lock:
            study, trials = self.contents(client)
            paused = study.trial_counts.get("paused")
            redone = [(t.number, t.excluded, t.first_attempt) for t in trials if _is_marked(t)]
            standing = (study.ended_trials, paused, study.state, study.long_form, redone)
            mark = (self._generation, standing)
            too_soon = study.state == "running" and time.monotonic() < self._paused_until
            if mark != self._insights_of and not (too_soon and mark[0] == self._insights_of[0]):
                start = time.monotonic()
                self._insights, self._insights_of = _insights(client, study, trials), mark
                end = time.monotonic()
                self._paused_until = end + min(
                    _PAUSE_FACTOR * (end - start), _LONGEST_PAUSE_SECONDS
                )
            return {**self._insights, "stale": mark != self._insights_of}

    def _refresh(self, client: Client) -> StudyView:
        if changes := client.changes(self._name, self._cursor, self._with_commands):
            study, trials = changes.update.study, changes.update.trials
            if changes.whole or self._study is None or study.version != self._study.version:
                self._versions = client.versions(self._name) if study.version > 1 else []
            if changes.whole:
                self._generation = secrets.token_hex(4)
                self._trials, self._points, self._ranking, self._warnings = {}, {}, (0, []), []
            self._version += 1
            self._trials |= {trial.number: (self._version, trial) for trial in trials}
            names = set().union(*(trial.metrics for _, trial in self._trials.values()))
            self._metrics = metrics.in_order(study, names)
            # A study that is resumed with more repeats changes points whose trials did not change.
            edited = self._study is not None and self._study.long_form != study.long_form
            self._rank(study, {t.point for t in trials}.union(self._points if edited else ()))
            if changes.whole or edited:  # Later points are drawn from the space, or listed in it.
                points = (trial.params for _, trial in self._trials.values())
                self._dimensions = extents.spanned(study.definition.space, points)
            # A retry takes a trial out of the failures without ending it.
            counts = self._study.trial_counts if self._study else {}
            retried = counts.get("failed") != study.trial_counts.get("failed")
            if (
                changes.whole
                or edited
                or retried
                or any(t.ended or t.state == "paused" for t in trials)
            ):
                self._note_failures(study)
            self._cursor, self._study = changes.cursor, study
            self._warnings += changes.update.events
        assert self._study is not None
        return self._study

    def _note_failures(self, study: StudyView) -> None:
        trials = [t for _, t in self._trials.values()] if study.trial_counts.get("failed") else []
        if (card := failures.card(study, trials)) != self._failures[1]:
            self._failures = self._version, card

    def _rank(self, study: StudyView, changed: set[int]) -> None:
        results = study.results(t for _, t in self._trials.values() if t.point in changed)
        before = [self._points[point][1] for point in changed & self._points.keys()]
        self._points |= {result.point: (self._version, result) for result in results}
        if any(result.values for result in (*results, *before)):
            order = ranking.ranked(study.objectives, (one for _, one in self._points.values()))
            if (ranked := [result.point for result in order]) != self._ranking[1]:
                self._ranking = self._version, ranked


def _is_marked(trial: TrialView) -> bool:
    return trial.excluded or trial.first_attempt > 1


def _insights(client: Client, study: StudyView, trials: list[TrialView]) -> Document:
    importances = client.importances(study.name)
    found = advice.card(client, study, trials, importances)
    return {"importances": list(importances.items()), "advice": found}
