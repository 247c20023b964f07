"""A study's parents: which one serves a job, and what follows when one refuses or dies."""

import contextlib
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.local import keeper
from hpt_orchestrator.backends.local.preload import command
from hpt_orchestrator.backends.local.preload.inside import protocol
from hpt_orchestrator.backends.local.preload.inside.protocol import Refusal, Request
from hpt_orchestrator.backends.local.preload.parent_process import Parent

# Each holds its packages in memory. This is one for each card of a large machine.
_MOST_PARENTS = 8
_MOST_LOSSES = 3
_MOST_LEFT_OUT = 3
# Half of torch's import time goes on this, which it loads only when the first optimizer is made.
_EXPECTED = ("torch._dynamo",)


class Asked(NamedTuple):
    parent: Parent
    env: Mapping[str, str]
    answer: int
    """The pipe that it answers on."""


class Parents:
    def __init__(self, listed: Sequence[str] | None) -> None:
        self._listed = None if listed is None else list(listed)
        self._parents: list[Parent] = []
        self._decisive: set[str] = set()
        """Variables that a package reads as it loads, so that each value needs its own parent."""
        self._learnt: dict[str, list[str]] = {name: [] for name in _EXPECTED}
        self._too_varied = "they run too many different scripts."
        """The reason to give if the study needs more parents than it may have."""
        self._learns = True
        self._left_out: list[str] = []
        self._losses = 0
        self._is_off = False
        self.warning = ""

    def ask(self, job: Job, env: Mapping[str, str], log: int, held: Sequence[int]) -> Asked | None:
        """Ask a parent to fork the job. Return None if it is to start as usual."""
        if sys.platform != "linux":
            self._give_up("forking a process with such packages is safe only on Linux.")
        if self._is_off:
            return None
        launch = job.attempt.launch
        try:
            plain = command.read(launch.argv)
            env = {**env, **plain.assigned}
            program = plain.program(launch.workdir, env)
        except command.NotPlainError as error:
            self._give_up(str(error))
            return None
        parent = self._parent_for(program, launch.workdir, env)
        if parent is None:
            return None
        request = Request(
            words=list(plain.words),
            module=plain.module,
            argv=list(plain.argv),
            workdir=launch.workdir,
            env=env,
            folder=str(job.folder),
            checkpoint_dir=job.values.checkpoint_dir,
            keeper=keeper.command(str(job.folder)),
            listed=self._listed,
            learnt=self._learnt,
            left_out=self._left_out,
        )
        return Asked(parent, env, parent.ask(request, log, held))

    def forked(self, parent: Parent) -> None:
        parent.has_answered, self._losses = True, 0

    def refused(self, asked: Asked, refusal: Refusal | None) -> None:
        """Change what the next `ask` does. With no refusal, the parent has died."""
        parent, env, _ = asked
        if parent not in self._parents:
            return  # Another job has had the same answer.
        if refusal is None or refusal.outdated:
            self._parents.remove(parent)
            last_words = parent.close()
            self._losses += 1
            if self._losses >= _MOST_LOSSES:
                died = f"the process that imports their packages keeps ending, with: {last_words}"
                self._give_up(refusal.why if refusal else died)
        elif refusal.variable and env.get(refusal.variable) != parent.env.get(refusal.variable):
            self._decisive.add(refusal.variable)
            self._too_varied = refusal.why
        else:
            self._avoid(refusal)

    def learn_from(self, folder: Path) -> None:
        """Take what an ended job has left in its folder."""
        with contextlib.suppress(OSError, ValueError):
            imported = json.loads((folder / protocol.IMPORTED).read_bytes())
            if self._learns:
                self._learnt = {**self._learnt, **imported}
        with contextlib.suppress(OSError, ValueError):
            self._avoid(Refusal.decode((folder / protocol.RESTARTED).read_bytes()))

    def close(self) -> None:
        self._is_off = True
        self._close_parents()

    def _parent_for(
        self, program: command.Program, workdir: str, env: Mapping[str, str]
    ) -> Parent | None:
        for parent in self._parents:
            suits = all(parent.env.get(name) == env.get(name) for name in self._decisive)
            if suits and parent.program == program:
                return parent
        if len(self._parents) == _MOST_PARENTS:
            self._give_up(self._too_varied)
            return None
        self._parents.append(Parent(program, workdir, env))
        return self._parents[-1]

    def _avoid(self, refusal: Refusal) -> None:
        module, learnt = refusal.module, list(self._learnt)
        if refusal.is_learnt and module not in learnt:
            return  # It has been dropped since that job began.
        if refusal.is_learnt:
            # What came after it may well import it, and each new parent costs all the imports.
            self._learnt = {name: self._learnt[name] for name in learnt[: learnt.index(module)]}
            self._learns = False
        elif module and len(self._left_out) < _MOST_LEFT_OUT:
            module = module.partition(".")[0]
            self._left_out.append(module)
        else:
            self._give_up(refusal.why)
            return
        self._close_parents()
        self.warning = f"Trials import {module} without preload: {refusal.why}"

    def _give_up(self, why: str) -> None:
        if not self._is_off:
            self.warning = f"Trials start without preload: {why}"
            self.close()

    def _close_parents(self) -> None:
        while self._parents:
            self._parents.pop().close()
