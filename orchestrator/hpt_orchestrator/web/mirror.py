"""A study's trials, kept up to date here so that each page is sent only what it lacks."""

import secrets
import threading
import time
from dataclasses import asdict

from hpt_orchestrator.api.paging import LARGEST_SIZE
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import EventView, StudyView, TrialView
from hpt_orchestrator.model import ranking
from hpt_orchestrator.web import advice, documents
from hpt_orchestrator.web.documents import Document

_REST = 10
"""After working out insights, wait so many times as long: trials' verdicts share this process."""
_LONGEST_REST_SECONDS = 30


class Mirror:
    def __init__(self, name: str) -> None:
        self._name = name
        self._lock, self._thinking = threading.Lock(), threading.Lock()
        self._cursor = self._era = ""
        self._version = 0
        self._study: StudyView | None = None
        self._trials: dict[int, tuple[int, TrialView]] = {}
        self._warnings: list[EventView] = []
        self._insights: Document = {}
        self._insights_of: tuple[str, object] = ("", None)
        self._rested_at = 0.0

    def since(self, client: Client, cursor: str) -> Document:
        """Return what a page has not seen. The cursor is from its last answer, or empty."""
        with self._lock:
            study = self._refresh(client)
            era, _, seen = cursor.partition(".")
            whole = era != self._era or not (seen.isdecimal() and len(seen) < 20)
            after = -1 if whole else int(seen)
            answer: Document = {"cursor": f"{self._era}.{self._version}", "now": time.time()}
            if after == self._version:
                return answer
            rows = [documents.row(t) for version, t in self._trials.values() if version > after]
            shown = documents.study(study, self._warnings)
            return {**answer, "whole": whole, "study": shown, "trials": rows}

    def contents(self, client: Client) -> tuple[StudyView, list[TrialView]]:
        with self._lock:
            return self._refresh(client), [trial for _, trial in self._trials.values()]

    def insights(self, client: Client) -> Document:
        """Return the Pareto front, with importances and advice that may be marked `stale`."""
        with self._thinking:
            study, trials = self.contents(client)
            paused = study.trial_counts.get("paused")
            mark = (self._era, (study.ended_trials, paused, study.state))
            resting = study.state == "running" and time.monotonic() < self._rested_at
            if mark != self._insights_of and not (resting and mark[0] == self._insights_of[0]):
                start = time.monotonic()
                self._insights, self._insights_of = _insights(client, study, trials), mark
                end = time.monotonic()
                self._rested_at = end + min(_REST * (end - start), _LONGEST_REST_SECONDS)
            several = study.results(trials) if study.objectives[1:] else []
            front = [result.point for result in ranking.front(study.objectives, several)]
            return {**self._insights, "front": front, "stale": mark != self._insights_of}

    def _refresh(self, client: Client) -> StudyView:
        if changes := client.changes(self._name, self._cursor):
            if changes.whole:
                self._era, self._trials, self._warnings = secrets.token_hex(4), {}, []
            self._version += 1
            self._cursor, self._study = changes.cursor, changes.update.study
            self._trials |= {t.number: (self._version, t) for t in changes.update.trials}
            self._warnings += changes.update.events
        assert self._study is not None
        return self._study


def _insights(client: Client, study: StudyView, trials: list[TrialView]) -> Document:
    importances = client.importances(study.name)
    best_curve: list[float] = []
    if study.best is not None and study.objective is not None:
        group = [study.best.number]
        (curve,) = client.thinned_curves(study.name, study.objective.metric, [group], LARGEST_SIZE)
        # Thinning keeps the extremes, which would overstate the noise.
        best_curve = [] if curve.thinned else list(curve.values)
    return {
        "importances": list(importances.items()),
        "advice": [asdict(one) for one in advice.advise(study, trials, importances, best_curve)],
    }
