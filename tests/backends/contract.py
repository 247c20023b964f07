"""The promises of backends.interface. A back end's test class inherits these.

It supplies a fixture `keys`, with the study keys that choose the back end.
"""

import contextlib

import pytest

from hpt_orchestrator.backends.interface import LOG, Phase
from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.engine.attempts.job_spec import Contact, Jobs
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.submission import new_record
from hpt_orchestrator.model.records import Code, Trial
from tests.support.studies import make_study
from tests.support.waiting import wait_for

FOREVER = "echo started; while true; do sleep 0.1; done"


class Bench:
    """One job of one study, and a back end that can be replaced as by a restart."""

    def __init__(self, folder, keys, command, params):
        constants = {name: {"value": value} for name, value in params.items()}
        self._study = make_study(folder, command=command, parameters=constants, **keys)
        self._record, self._home = new_record(self._study), Home(folder / ".hpt")
        self._backends = Backends()
        self.backend = self._build()
        jobs = Jobs(self._study, self._record, self._home, Contact(), self.backend)
        trial = Trial(0, 0, params, self.backend.checkpoint_dir(0))
        attempt = jobs.attempt(trial, 1, self.backend.reserve(jobs.name(0, 1)), Code(), 0)
        self.job = jobs.job(trial, attempt)

    def _build(self):
        return self._backends.build(self._study, self._home.context(self._record))

    def restart(self):
        self.close()
        self._backends = Backends()
        self.backend = self._build()
        self.backend.adopt([self.job])

    def close(self):
        self.backend.close()
        self._backends.close()

    def log(self):
        with contextlib.suppress(FileNotFoundError):
            return (self.job.folder / LOG).read_text()
        return ""

    def wait_until(self, phase):
        def reached():
            status = self.backend.status(self.job)
            return status if status and status.phase is phase else None

        return wait_for(reached)

    def launch_and_wait_for_start(self):
        self.backend.launch(self.job)
        wait_for(lambda: self.backend.status(self.job) and "started" in self.log())
        assert self.wait_until(Phase.RUNNING)


class BackendContract:
    @pytest.fixture
    def bench(self, tmp_path, keys):
        made = []

        def bench(command, **params):
            made.append(Bench(tmp_path, keys, command, params))
            return made[-1]

        yield bench
        for one in made:
            one.backend.stop(one.job, 0)
            one.backend.release(one.job)
            one.backend.remove_all()
            one.close()

    def test_job_that_was_never_launched_has_no_status(self, bench):
        made = bench("true")
        assert made.job.name in made.backend.describe(made.job)
        assert wait_for(lambda: made.backend.status(made.job) is None)

    def test_ended_job_has_its_exit_code_and_whole_log(self, bench):
        made = bench("echo out; echo err >&2; exit 3")
        made.backend.launch(made.job)
        status = made.wait_until(Phase.ENDED)
        assert (status.exit_code, status.reason) == (3, None)
        assert sorted(made.log().split()) == ["err", "out"]

    def test_value_arrives_as_one_argument(self, bench):
        value = "a b $(HOME) $$ `id` '\" ; {{x}}"
        made = bench("printf '<%s>\\n' {{x}}", x=value)
        made.backend.launch(made.job)
        made.wait_until(Phase.ENDED)
        assert made.log() == f"<{value}>\n"

    def test_repeated_launch_runs_once_even_across_a_restart(self, bench):
        made = bench("echo ran")
        for _ in range(3):
            made.backend.launch(made.job)
            made.backend.launch(made.job)
            made.restart()
        assert made.wait_until(Phase.ENDED).exit_code == 0
        assert made.log() == "ran\n"

    def test_job_outlives_its_back_end_and_can_be_stopped_by_the_next(self, bench):
        made = bench("trap 'echo goodbye; exit' TERM; " + FOREVER)
        made.launch_and_wait_for_start()
        made.restart()
        assert made.wait_until(Phase.RUNNING)
        made.backend.stop(made.job, 600)
        made.wait_until(Phase.ENDED)
        assert made.log().count("started") == made.log().count("goodbye") == 1

    def test_job_that_ignores_sigterm_is_killed_after_its_grace(self, bench):
        made = bench("trap '' TERM; " + FOREVER)
        made.launch_and_wait_for_start()
        made.backend.stop(made.job, 0.5)
        assert made.wait_until(Phase.ENDED).exit_code != 0
