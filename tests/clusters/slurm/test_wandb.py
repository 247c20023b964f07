"""The real wandb, offline, in a network namespace with no route out."""

import importlib.util
import json

from tests.support import needs

SCRIPT = """
    import json, wandb
    with wandb.init() as run:
        note(json.dumps([run.name, run.id, run.group, run.job_type, run.settings.resume]))
    hpt.report_metric("score", 1)
    sys.exit(hpt.trial().number == 0 and hpt.trial().attempt == 1)
"""


def test_a_bare_init_is_grouped_by_point_and_keeps_its_id_on_a_retry(project):
    if importlib.util.find_spec("wandb") is None:
        needs.missing("wandb")
    project.study(
        SCRIPT,
        name="a/b: c",
        command=["unshare", "--map-root-user", "--net", "python", "train.py", "{{args}}"],
        env={"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "HOME": "{{study.dir}}"},
        points=[{"lr": 0.1}],
        repeats={"seed": [0, 1]},
        parallel=2,
        retries=1,
        wandb=True,
        backend="slurm",
    )
    project.run()
    first, retried, other = sorted(map(json.loads, project.notes()))
    assert first == retried
    assert (first[0], other[0]) == ("a/b: c-0", "a/b: c-1")
    assert first[1] != other[1]
    assert first[2:] == other[2:] == ["a/b: c", "point-0 lr=0.1", "allow"]
