import json

from hpt_orchestrator.formats.study_reader import read_submitted
from hpt_orchestrator.model.placeholders import Values, launch_for
from hpt_orchestrator.search.scheduler import Slot
from hpt_orchestrator.search.schedulers import build_scheduler
from tests.support.project import OBJECTIVE


def make_study(folder=".", **keys):
    study = {"name": "s", "command": "true", "objective": OBJECTIVE, **keys}
    return read_submitted(json.dumps(study), str(folder))


def propose(scheduler):
    started = scheduler.suggest(Slot(points_left=1))
    return started and started.point


def points(study, count):
    scheduler = build_scheduler(study, 1, {})
    proposed = (propose(scheduler) for _ in range(count))
    return [point.params for point in proposed if point is not None]


def argv(study, params):
    values = Values(params, 3, "/runs/3", 4000, study.dir, arg_shapes=study.space.arg_shapes)
    return list(launch_for(study, values).argv)
