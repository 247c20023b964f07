"""Where the Python client starts: creating, loading and listing studies."""

import io
import json
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.client import amending, background, comparison
from hpt_orchestrator.client.connection import connect, find_home
from hpt_orchestrator.client.functions.saved import SavedFunction
from hpt_orchestrator.client.pickling import Pickler, by_value
from hpt_orchestrator.client.study import Study
from hpt_orchestrator.client.views import EventView
from hpt_orchestrator.client.warm_start import with_priors
from hpt_orchestrator.engine.uploads.packing import pack
from hpt_orchestrator.formats.native.reader import read_native
from hpt_orchestrator.formats.overrides import Overrides
from hpt_orchestrator.formats.study_reader import read_file
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.wording import RESUMES
from hpt_orchestrator.search.samplers import objects
from hpt_orchestrator.spec.document import Document

if TYPE_CHECKING:
    from hpt_orchestrator.search.samplers.objects import OptunaSampler

PathLike = str | os.PathLike[str]


def create_study(
    spec: Mapping[str, Any] | PathLike,
    *,
    function: Callable[..., Any] | None = None,
    sampler: "OptunaSampler | str | Mapping[str, Any] | None" = None,
    warm_start: PathLike | Study | Sequence[PathLike | Study] | None = None,
    revise: bool = False,
    name: str | None = None,
    backend: str | None = None,
    trials: int | None = None,
    parallel: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    listen: str | None = None,
    advertise: str | None = None,
    server: str | None = None,
    token: str | None = None,
    home: PathLike | None = None,
    db: str | None = None,
) -> Study:
    """Start a study, or resume the one of that name, and return at once.

    `spec` is a study file of any known format, or a native one's keys. The other arguments are the
    flags of `hpt run` and `hpt submit`; `overrides` is --set, as in {"parameters.lr.max": 0.01}.
    `function` takes the place of the spec's command, and `sampler` may be any Optuna sampler.
    With no server, the study runs here until it ends or this program does.
    """
    if not isinstance(spec, Mapping | str | os.PathLike):
        raise InputError(f"spec must be a dict or a file's path, not a {type(spec).__name__}.")
    state, server = find_home(db, home), _server(server)
    if server and (listen or advertise):
        raise InputError("A service has its own listen and advertise. Remove them here.")
    if not server:
        background.require_posix()
    keys, pickled = dict(overrides or {}), None
    if isinstance(sampler, str | Mapping):
        keys["sampler"] = sampler
    elif sampler is not None:
        keys["sampler"], pickled = objects.form_of(sampler), _pickled(sampler, server)
    saved = None if function is None else SavedFunction(function, state)
    if saved is not None:
        file = None if isinstance(spec, Mapping) else os.path.abspath(os.path.expanduser(spec))
        keys["command"] = saved.command(os.path.dirname(file) if file else os.getcwd())

    settings = [f"{key}={as_json(value)}" for key, value in keys.items()]
    given = _listed(warm_start)
    sources = [one.name if isinstance(one, Study) else os.fspath(one) for one in given]
    changes = Overrides(name, backend, trials, settings, parallel=parallel, warm_start=sources)
    if isinstance(spec, Mapping):
        document = Document("spec", json.loads(as_json(spec)))
        changes.apply(document)
        study = read_native(document, os.getcwd(), may_read_files=True)
    else:
        study = read_file(Path(spec).expanduser(), changes)
    service = connect(state, server, token) if server else None
    if study.warm_start:
        places = {one.name: one._client for one in given if isinstance(one, Study)}
        study = with_priors(study, service, state, revise, places)
    if saved is not None:
        saved.save(study)
    for warning in (*study.notes, *study.warnings):
        warnings.warn(warning, stacklevel=2)

    said: list[str] = []
    events: Sequence[EventView]
    handle = None
    if service is not None:
        archive = pack(study, state)
        said += archive.warnings if archive else ()
        update = service.send(study, archive, revise)
        events, handle = update.events, Study._of(service, update.study, state, server)
    elif revise and (handed := amending.hand_over(study, state)):
        events = handed.events
        if pickled and pickled != background.sampler_of(study, state):
            said.append("A running study keeps the sampler that it has. Stop it to pass another.")
    else:
        events = background.start(study, state, listen, advertise, revise=revise, sampler=pickled)
    for event in events if revise else [e for e in events if RESUMES in e.message]:
        if event.level == "warning":
            said.append(event.message)
        elif event.level != "info":
            print(event.message, file=sys.stderr)
    for warning in said:
        warnings.warn(warning, stacklevel=2)
    return handle or Study(connect(state, None), study.name, state)


def load_study(
    name: str,
    *,
    server: str | None = None,
    token: str | None = None,
    home: PathLike | None = None,
    db: str | None = None,
) -> Study:
    """Return a study that exists, running or not. This starts nothing."""
    state, server = find_home(db, home), _server(server)
    client = connect(state, server, token)
    return Study._of(client, client.study(name), state, server)


def list_studies(
    *,
    server: str | None = None,
    token: str | None = None,
    home: PathLike | None = None,
    db: str | None = None,
) -> list[Study]:
    """Return every study, in the order of their names."""
    state, server = find_home(db, home), _server(server)
    client = connect(state, server, token)
    return [Study._of(client, view, state, server) for view in client.studies()]


def compare_studies(
    *names: str,
    server: str | None = None,
    token: str | None = None,
    home: PathLike | None = None,
    db: str | None = None,
) -> comparison.Comparison:
    """Return what `hpt compare` shows: each study's best and cost, and what differs."""
    return comparison.compare(connect(find_home(db, home), _server(server), token), names)


def _listed(given: object) -> list[PathLike | Study]:
    found: list[Any] = (
        [*given] if isinstance(given, list | tuple) else [] if given is None else [given]
    )
    for one in (one for one in found if not isinstance(one, str | os.PathLike | Study)):
        raise InputError(
            f"warm_start takes hpt's studies, not {type(one).__module__}.{type(one).__name__}. "
            'Name other results by a CSV file or a storage, as in "sqlite:///optuna.db#name".'
        )
    return found


def _pickled(sampler: Any, server: str | None) -> bytes:
    name, stream = type(sampler).__name__, io.BytesIO()
    if server:
        raise InputError(
            f"sampler: a service runs nobody's code outside a trial, so it takes no {name}. "
            'Pass server="" to run the study here, or name a sampler, as in sampler="tpe".'
        )
    try:
        with by_value():
            Pickler(stream).dump(sampler)
    except Exception as error:  # An object's own __reduce__ may raise anything.
        raise InputError(
            f"sampler: this {name} cannot be sent to the study's process ({error}). Pass one that "
            "has not been used yet, and that opens what it needs when it is first asked."
        ) from None
    return stream.getvalue()


def _server(given: str | None) -> str | None:
    return (os.environ.get("HPT_SERVER") if given is None else given) or None


def as_json(value: Any) -> str:
    """Also takes paths, ranges and NumPy values, as a Python program may pass them."""
    try:
        return json.dumps(value, default=_plain)
    except (TypeError, ValueError) as error:
        raise InputError(f"A study holds only numbers, text, lists and dicts: {error}.") from None


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):  # NumPy's and torch's arrays and scalars.
        return value.tolist()
    raise TypeError(f"{value!r:.60} is none of them")
