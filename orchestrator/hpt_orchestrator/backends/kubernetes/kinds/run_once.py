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
# do not, so a job that nobody watches reaches its limit of restarts and frees its GPUs.
_ONCE = f"""\
trap 'kill $child 2>/dev/null' TERM
if [ -e {VOLUME.path}/code ]; then
  if [ ! -e {VOLUME.path}/held ]; then : >{VOLUME.path}/held; sleep 600 & child=$!; wait; fi
  read code <{VOLUME.path}/code; exit $code
fi
echo 137 >{VOLUME.path}/code
"$@" & child=$!
while wait $child 2>/dev/null; code=$?; kill -0 $child 2>/dev/null; do :; done
echo $code >{VOLUME.path}/code; exit $code
"""


def wrap(trainer: Manifest, workdir: str | None, once: bool) -> None:
    """The command moves to `args`, which also replaces any `args` of the runtime."""
    words = [*trainer["command"], *(trainer.get("args") or ())]
    if workdir:
        words = ["/bin/sh", "-c", literal(f'cd {shlex.quote(workdir)} && exec "$@"'), "hpt", *words]
    trainer["command"], trainer["args"] = (
        (["/bin/sh", "-c", literal(_ONCE), _NAME], words) if once else (words[:4], words[4:])
    )


def holds(trainer: Manifest) -> bool:
    """Return whether a restart of this trainer's container leaves the command alone."""
    return _NAME in (trainer.get("command") or ())
