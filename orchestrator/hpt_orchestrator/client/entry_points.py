"""Where the Python client starts: creating, loading and listing studies."""

import json
import os
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hpt_orchestrator.client import background, connection
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.study import Study
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.uploads.packing import pack
from hpt_orchestrator.formats.native.reader import read_native
from hpt_orchestrator.formats.overrides import Overrides
from hpt_orchestrator.formats.study_reader import read_file
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.spec.document import Document

PathLike = str | os.PathLike[str]


def create_study(
    spec: Mapping[str, Any] | PathLike,
    *,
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
    With no server, the study runs here until it ends or this program does.
    """
    settings = [f"{key}={_json(value)}" for key, value in (overrides or {}).items()]
    changes = Overrides(name, backend, trials, settings, parallel=parallel)
    if isinstance(spec, Mapping):
        document = Document("spec", json.loads(_json(spec)))
        changes.apply(document)
        study = read_native(document, os.getcwd(), may_read_files=True)
    elif isinstance(spec, str | os.PathLike):
        study = read_file(Path(spec).expanduser(), changes)
    else:
        raise InputError(f"spec must be a dict or a file's path, not a {type(spec).__name__}.")
    for warning in (*study.notes, *study.warnings):
        warnings.warn(warning, stacklevel=2)

    if _server(server):
        if listen or advertise:
            raise InputError("A service has its own listen and advertise. Remove them here.")
        client = _connect(server, token, home, db)
        archive = pack(study, _home(home, db))
        for warning in archive.warnings if archive else ():
            warnings.warn(warning, stacklevel=2)
        client.submit(study, archive)
        return Study(client, study.name)
    if sys.platform == "win32":
        raise InputError("Running a study needs Linux or macOS. Use WSL, or pass a server.")
    background.start(study, _home(home, db), listen, advertise)
    return Study(_connect(server, token, home, db), study.name)


def load_study(
    name: str,
    *,
    server: str | None = None,
    token: str | None = None,
    home: PathLike | None = None,
    db: str | None = None,
) -> Study:
    """Return a study that exists, running or not. This starts nothing."""
    client = _connect(server, token, home, db)
    return Study(client, client.study(name).name)


def list_studies(
    *,
    server: str | None = None,
    token: str | None = None,
    home: PathLike | None = None,
    db: str | None = None,
) -> list[Study]:
    """Return every study, in the order of their names."""
    client = _connect(server, token, home, db)
    return [Study(client, view.name) for view in client.studies()]


def _server(given: str | None) -> str | None:
    return (os.environ.get("HPT_SERVER") if given is None else given) or None


def _home(folder: PathLike | None, db: str | None) -> Home:
    db = db or os.environ.get("HPT_DB") or None
    return Home.find(db) if folder is None else Home(Path(folder).expanduser().absolute(), db)


def _connect(
    server: str | None, token: str | None, home: PathLike | None, db: str | None
) -> Client:
    return connection.connect(_home(home, db), _server(server), token)


def _json(value: Any) -> str:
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
