"""Reads a study from a storage of Optuna's own. Nothing is written there."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.priors import MOST_PRIORS
from hpt_orchestrator.model.wording import did_you_mean, listing

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class ImportedTrial:
    number: int
    state: str
    params: Mapping[str, Any]
    values: tuple[float, ...]
    last_step: int | None
    attributes: Mapping[str, Any]


@dataclass(frozen=True)
class ImportedStudy:
    goals: tuple[str, ...]
    metrics: tuple[str, ...]
    """Empty unless the study was given their names."""
    trials: tuple[ImportedTrial, ...]


def read_journal(file: str, name: str) -> ImportedStudy:
    with _explained():
        return _read(JournalStorage(JournalFileBackend(file)), name)


def read_sqlite(file: str, name: str) -> ImportedStudy:
    uri = f"{Path(file).absolute().as_uri()}?mode=ro"
    with _explained(), contextlib.closing(sqlite3.connect(uri, uri=True)) as connection:
        return _read_sql("sqlite://", {"creator": lambda: connection}, name)


def read_database(url: str, name: str) -> ImportedStudy:
    # The driver that hpt's own store uses.
    url = re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", url)
    options: dict[str, Any] = {"execution_options": {"postgresql_readonly": True}}
    if url.startswith(("postgresql+psycopg", "mysql", "mariadb")) and "connect_timeout" not in url:
        options["connect_args"] = {"connect_timeout": _CONNECT_SECONDS}
    with _explained():
        # Optuna takes the URL for a format string.
        return _read_sql(url.replace("{", "{{").replace("}", "}}"), options, name)


def _read_sql(url: str, options: dict[str, Any], name: str) -> ImportedStudy:
    storage = RDBStorage(url, options, skip_table_creation=True)
    try:
        return _read(storage, name)
    finally:
        storage.remove_session()
        storage.engine.dispose()


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each database's driver has errors of its own.
        raise InputError(_explanation(error)) from None


def _explanation(error: Exception) -> str:
    cause = error.__cause__ or error
    said = str(cause).partition("\n")[0].rstrip(".")
    if isinstance(cause, ImportError):
        return f"its database's driver is not installed ({said}). Install it with pip."
    if "optuna storage upgrade" in said:
        return (
            "is from an older Optuna, and hpt does not change it. "
            "Run `optuna storage upgrade --storage URL` on a copy, and name that."
        )
    if "version_info" in said:
        return "is a database, but not Optuna's. For a study of hpt's, give its name or its CSV."
    return f"Optuna cannot read it: {said}."


def _read(storage: BaseStorage, name: str) -> ImportedStudy:
    studies = {study.study_name: study for study in storage.get_all_studies()}
    if not studies:
        raise InputError("holds no study.")
    if not name and len(studies) > 1:
        choices = listing((f"#{one}" for one in studies), "or")
        raise InputError(f"holds {len(studies)} studies. Add one to its end: {choices}.")
    name = name or next(iter(studies))
    if name not in studies:
        raise InputError(f"holds no study called {name}.{did_you_mean(name, studies)}")
    study_id = storage.get_study_id_from_name(name)
    with contextlib.suppress(KeyError):  # Counting them would load them all.
        storage.get_trial_id_from_study_id_trial_number(study_id, MOST_PRIORS)
        raise InputError(
            f"has over {MOST_PRIORS:,} trials, the limit for a warm start. "
            "Write some of them to a CSV file, with trials_dataframe().to_csv()."
        )
    trials = (
        ImportedTrial(
            one.number,
            one.state.name.lower(),
            one.params,
            tuple(one.values or ()),
            one.last_step,
            one.user_attrs,
        )
        for one in storage.get_all_trials(study_id, deepcopy=False)
    )
    return ImportedStudy(
        tuple(direction.name.lower() for direction in studies[name].directions),
        tuple(studies[name].system_attrs.get("study:metric_names", ())),
        tuple(trials),
    )
