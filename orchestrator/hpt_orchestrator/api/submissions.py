"""A study as a request and back, with its priors and the name of its file."""

import json
import math
from dataclasses import replace

from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.api.study_files import file_of, source_of
from hpt_orchestrator.formats import study_reader
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.priors import MOST_PRIORS, Prior
from hpt_orchestrator.model.study import Study


def request_for(study: Study, revise: bool = False) -> pb.SubmitStudyRequest:
    request = pb.SubmitStudyRequest(
        spec=study.long_form, dir=study.dir, revise=revise, file=file_of(study.source)
    )
    if study.priors is not None:
        request.warm_start.SetInParent()
        for one in study.priors:
            request.warm_start.priors.add(
                params_json=json.dumps(one.params, separators=(",", ":")),
                values=one.values,
                source=one.source,
                trained=one.trained,
            )
    return request


def study_of(request: pb.SubmitStudyRequest) -> Study:
    study = study_reader.read_submitted(request.spec, request.dir)
    priors = None
    if request.HasField("warm_start"):
        rows = request.warm_start.priors
        if len(rows) > MOST_PRIORS:
            raise InputError(f"warm_start: has {len(rows):,} priors; the limit is {MOST_PRIORS:,}.")
        priors = tuple(_prior(study, index, row) for index, row in enumerate(rows))
    return replace(study, source=source_of(request), priors=priors)


def _prior(study: Study, index: int, row: pb.Prior) -> Prior:
    place, trained = f"warm_start.priors[{index}]", row.trained if row.HasField("trained") else 1.0
    try:
        params = json.loads(row.params_json)
    except (ValueError, RecursionError):
        params = None
    if not isinstance(params, dict):
        raise InputError(f"{place}.params_json: must be a JSON object.")
    if len(row.values) != len(study.objectives) or not all(map(math.isfinite, row.values)):
        raise InputError(f"{place}.values: must hold a finite number for each objective.")
    if not 0 <= trained <= 1:
        raise InputError(f"{place}.trained: must be from 0 to 1, but it is {trained}.")
    return Prior(params, tuple(row.values), row.source, trained)
