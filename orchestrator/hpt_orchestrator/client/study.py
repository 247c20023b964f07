"""A study as the Python client returns it. Its public names are a stable API."""

import math
import os
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.client import frames, shipping
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import StudyView, TrialView, VersionView
from hpt_orchestrator.model.errors import HptError, InputError, UnavailableError

if TYPE_CHECKING:
    from pandas import DataFrame  # type: ignore[import, unused-ignore]

    from hpt_orchestrator.client.advice import Advice
    from hpt_orchestrator.client.confirming.answer import Answer
    from hpt_orchestrator.engine.home import Home
    from hpt_orchestrator.search.optuna_export import OptunaStudy

Trial = TrialView

_LONGEST_PAUSE = 1.0


class StudyFailedError(HptError):
    """The study that was waited for has failed."""


class Study:
    """A handle from `create_study` or `load_study`. Each call reads the study as it is now."""

    def __init__(
        self,
        client: Client,
        name: str,
        home: "Home | None" = None,
        server: str | None = None,
        reference: str = "",
    ) -> None:
        self._client = client
        self._home = home
        self._server = server
        self._reference = reference or name
        self.name = name

    @classmethod
    def _of(
        cls, client: Client, view: StudyView, home: "Home | None", server: str | None
    ) -> "Study":
        return cls(client, view.name, home, server, view.lasting_name)

    def __repr__(self) -> str:
        try:
            view = self._view()
        except HptError as error:
            return f"<Study {self.name!r}: {error}>"
        done = f"{view.ended_trials} of {view.planned_trials} trials done"
        best = f", best {view.objectives[0].metric}={view.best_value:.6g}" if view.best else ""
        doubt = " (in doubt: see best_warnings)" if view.best_warnings else ""
        return f"<Study {self.name!r}: {view.state}, {done}{best}{doubt}>"

    @property
    def state(self) -> str:
        """running, interrupted, succeeded, failed or stopped."""
        return self._view().state

    @property
    def namespace(self) -> str:
        """Its trials' Kubernetes namespace. Empty on other back ends."""
        return self._view().namespace

    @property
    def owner(self) -> str:
        """Who first submitted it to a service."""
        return self._view().owner

    @property
    def spec(self) -> dict[str, Any]:
        """The study file in long form, which `create_study` takes too."""
        return self._view().spec

    @property
    def warnings(self) -> list[str]:
        return [warning.message for warning in self._client.warnings(self._reference)]

    @property
    def trials(self) -> list[Trial]:
        return self._client.trials(self._reference)

    @property
    def best_trial(self) -> Trial | None:
        """A trial of the best point. There is none until a trial has succeeded."""
        return self._view().best

    @property
    def best_params(self) -> dict[str, Any] | None:
        """The best point's values, without those of `repeats`."""
        view = self._view()
        return view.point_params(view.best) if view.best else None

    @property
    def best_value(self) -> float | None:
        """The best point's score in the first objective. With repeats, their mean."""
        return self._view().best_value

    @property
    def best_warnings(self) -> list[str]:
        """Why the best point may not be the best."""
        return list(self._view().best_warnings)

    @property
    def advice(self) -> list["Advice"]:
        """What to do next: each has `kind`, `title`, `text`, `action` and perhaps a `command`."""
        from hpt_orchestrator.client.advice import advise
        from hpt_orchestrator.client.connection import flags_to_reach

        return advise(self._client, self._view(), reach=flags_to_reach(self._home, self._server))

    @property
    def versions(self) -> list[VersionView]:
        """Each version of a revised study, oldest first, with its `changes`."""
        return self._client.versions(self._reference)

    def top(self, n: int = 3) -> list[dict[str, Any]]:
        """Return the n best points, best first, as `hpt best --top N --json` gives them."""
        return shipping.top_rows(self._view(), self.trials, int(n))

    def save_best(self, folder: str | os.PathLike[str]) -> Path:
        """Write params.json, the config and checkpoints/, as `hpt best -o` does."""
        return shipping.save_or_raise(self._client, self._view(), folder)

    def wait(self, timeout: float | None = None, *, check: bool = True) -> "Study":
        """Wait until the study no longer runs, and return it. Ctrl-C ends only the waiting.

        Raise TimeoutError after `timeout` seconds. With `check`, raise StudyFailedError if it
        failed, and UnavailableError if it was interrupted.
        """
        deadline, pause = time.monotonic() + (math.inf if timeout is None else timeout), 0.05
        while (view := self._view()).state == "running":
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"Study {self.name} still runs after {timeout} seconds.")
            time.sleep(min(pause, left))
            pause = min(pause * 1.1, _LONGEST_PAUSE)
        if check and view.state == "failed":
            raise StudyFailedError(self._why_it_failed(view))
        if check and view.state == "interrupted":
            raise UnavailableError(
                f"Study {self.name} was interrupted: nothing runs it. create_study() resumes it."
            )
        return self

    def follow(self) -> Iterator[Trial]:
        """Yield each trial as it ends, after those that already have, while the study runs."""
        ended: set[int] = set()
        for update in self._client.watch(self._reference):
            for trial in update.trials:
                if not trial.ended:
                    ended.discard(trial.number)  # It may have been retried.
                elif trial.number not in ended:
                    ended.add(trial.number)
                    yield trial

    def stop(self, trial: int | None = None) -> None:
        """Stop the study, or the trial of that number, and wait until the jobs are gone."""
        if trial is None:
            self._client.stop_study(self._reference)
        else:
            self._client.stop_trial(self._reference, int(trial))

    def exclude(self, *trials: int, outdated: bool = False, undo: bool = False) -> list[int]:
        """Leave trials out of ranking, pruning and sampling, and return those that this changed.

        `outdated` picks those run under other code or another command. `undo` counts them again.
        """
        from hpt_orchestrator.client import amending

        if not (trials or outdated or undo):
            raise InputError("Name the trials, as in exclude(3, 5), or pass outdated=True.")
        numbers = [int(trial) for trial in trials]
        return amending.exclude(self._client, self._view(), numbers, outdated, undo, warnings.warn)

    def confirm(
        self,
        top: int = 3,
        *,
        repeats: Mapping[str, Iterable[Any]] | None = None,
        params: Mapping[str, Any] | None = None,
        name: str | None = None,
        listen: str | None = None,
        advertise: str | None = None,
    ) -> "Answer":
        """Run the best points again as `hpt confirm` does, wait, and return the answer."""
        from hpt_orchestrator.client.confirming import in_python

        request = in_python.request_of(top, repeats, params, name)
        place = in_python.Place(self._client, self._home, self._server, listen, advertise)
        return in_python.confirm(place, self._reference, request)

    def retry(
        self, *trials: int, listen: str | None = None, advertise: str | None = None
    ) -> list[int]:
        """Run these trials again from nothing, or else the failed ones, and return their numbers.

        It returns at once, and the study runs as it would after `create_study`.
        """
        from hpt_orchestrator.client import amending, background
        from hpt_orchestrator.client.warm_start import with_priors
        from hpt_orchestrator.engine.home import Home

        home, view = self._home or Home.find(None), self._view()
        again = sorted(set(map(int, trials)))
        service = amending.service_for(view, self._client, home, self._server)
        mended = amending.corrected(view, warnings.warn)
        mended = mended and with_priors(mended, service, home)
        if service is not None:
            return service.retry(self._reference, again, mended)
        if numbers := again or amending.failed_trials(view, self.trials):
            study = mended or amending.as_stored(view)
            frozen = amending.keeps_upload(view, study)
            background.start(
                study, home, listen, advertise, retry=not again, again=again, frozen=frozen
            )
        return numbers

    def delete(self) -> None:
        """Stop the study, and remove it with its reports, logs and checkpoints."""
        for leftover in self._client.delete(self._reference):
            warnings.warn(leftover, stacklevel=2)

    def log(self, trial: int) -> str:
        """Return what the trial of that number printed, in all its attempts."""
        pieces = self._client.log(self._reference, int(trial))
        return b"".join(data for _, data in pieces).decode(errors="replace")

    def trials_dataframe(self) -> "DataFrame":
        """Return a row for each trial."""
        return frames.trials(self._view(), self.trials)

    def points_dataframe(self) -> "DataFrame":
        """Return a row for each point, with the mean, spread and interval of its repeats."""
        return frames.points(self._view(), self.trials)

    def curves_dataframe(self, metric: str | None = None, trial: int | None = None) -> "DataFrame":
        """Return a row for each step of each metric of each trial, or of those named."""
        number = None if trial is None else int(trial)
        # Reports first, so that each one's trial is among the trials.
        reports = list(self._client.curves(self._reference, number, metric or ""))
        return frames.curves(reports, self.trials)

    def to_optuna(self) -> "OptunaStudy":
        """Return a copy as an `optuna.Study` in memory, with an Optuna trial for each point."""
        from hpt_orchestrator.client.optuna_trials import exported_trials
        from hpt_orchestrator.search.optuna_export import in_memory

        view = self._view()
        trials = exported_trials(self._client, view)
        return in_memory(
            self.name, view.objectives, view.definition.space, trials, bool(view.best_warnings)
        )

    def _view(self) -> StudyView:
        return self._client.study(self._reference)

    def _why_it_failed(self, view: StudyView) -> str:
        lines = [f"Study {self.name} failed. {view.reason.message if view.reason else ''}"]
        last = next((t for t in reversed(self.trials) if t.state == "failed"), None)
        if last is not None and last.reason is not None:
            lines.append(f"Trial {last.number} failed ({last.reason.code}): {last.reason.message}")
            lines += [f"  | {line}" for line in last.reason.log_tail.splitlines()]
        return "\n".join(lines)
