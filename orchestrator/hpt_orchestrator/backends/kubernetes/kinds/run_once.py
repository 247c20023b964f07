"""A shell around a TrainJob's command, in place of the fields that a TrainJob lacks.

With no restartPolicy, a crashed container is restarted, and would train again by itself. With no
shareProcessNamespace, the command would be pid 1, and Python would ignore SIGTERM.
"""

import shlex

from hpt_orchestrator.backends.kubernetes.manifests import literal
from hpt_orchestrator.backends.kubernetes.payload import Volume
from hpt_orchestrator.model.nested_data import Manifest

VOLUME = Volume("hpt-run", {"emptyDir": {}}, "/hpt/run")
_NAME = "hpt-once"
# The first restart waits, since a second would take the crash's log and cause with it. Later ones
# do not, so a job that nobody watches reaches its limit of restarts and frees its GPUs. A
# shell starts a background command with SIGINT ignored, which GNU env can undo.
_ONCE = f"""\
trap 'kill $child 2>/dev/null' TERM
if [ -e {VOLUME.path}/code ]; then
  if [ ! -e {VOLUME.path}/held ]; then : >{VOLUME.path}/held; sleep 600 & child=$!; wait; fi
  read code <{VOLUME.path}/code; exit $code
fi
echo 137 >{VOLUME.path}/code
env --default-signal=INT true 2>/dev/null && set -- env --default-signal=INT,QUIT "$@"
"$@" & child=$!
while wait $child 2>/dev/null; code=$?; kill -0 $child 2>/dev/null; do :; done
echo $code >{VOLUME.path}/code; exit $code
"""


def wrap(trainer: Manifest, workdir: str | None, once: bool) -> None:
    """The command moves to `args`, which also replaces any `args` of the runtime."""
    for wanted, script, name in (
        (workdir, f'cd {shlex.quote(workdir or "")} && exec "$@"', "hpt"),
        (once, _ONCE, _NAME),
    ):
        if wanted:
            trainer["args"] = [*trainer["command"], *(trainer.get("args") or ())]
            trainer["command"] = ["/bin/sh", "-c", literal(script), name]


def holds(trainer: Manifest) -> bool:
    """Return whether a restart of this trainer's container leaves the command alone."""
    return _NAME in (trainer.get("command") or ())
