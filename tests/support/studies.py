import json

from hpt_orchestrator.formats.reading import read_submitted
from tests.support.project import OBJECTIVE


def make_study(folder=".", **keys):
    study = {"name": "s", "command": "true", "objective": OBJECTIVE, **keys}
    return read_submitted(json.dumps(study), str(folder))
