"""Storages and CSV files that Optuna and its dashboard themselves wrote."""

import contextlib
import sqlite3
import wsgiref.util

import optuna
import optuna_dashboard
import psycopg
import pytest
from optuna.storages.journal import JournalFileBackend

from hpt_orchestrator.search import optuna_import
from tests.support.postgres import PASSWORD, free_port
from tests.support.warm_starts import ACCURACY, read, refusal, report, rows

ROWS = [
    ({"lr": 0.001, "batch_size": 64, "act": "relu"}, 0.9),
    ({"lr": 0.05, "batch_size": 32, "act": "gélu"}, 0.2),
]


def fill(storage, name="old", direction="maximize", metric=None):
    study = optuna.create_study(storage=storage, study_name=name, direction=direction)
    if metric:
        study.set_metric_names([metric])
    for params, score in [*ROWS, ROWS[0]]:
        study.enqueue_trial(params)
        trial = study.ask()
        trial.suggest_float("lr", 1e-4, 1e-1, log=True)
        trial.suggest_int("batch_size", 16, 128)
        trial.suggest_categorical("act", ["relu", "gélu"])
        trial.set_user_attr("loss", 1 - score)
        trial.report(score, [10, 2, 1][trial.number])
        ending = optuna.trial.TrialState[["COMPLETE", "PRUNED", "FAIL"][trial.number]]
        study.tell(trial, None if trial.number else score, ending)
    return study


def test_sqlite_storage_is_read_and_left_as_it_was(tmp_path):
    folder = tmp_path / "a {b}"
    folder.mkdir()
    fill(f"sqlite:///{tmp_path}/optuna.db")
    file = (tmp_path / "optuna.db").rename(folder / "optuna.db")
    before = file.read_bytes()
    for source in ("sqlite:///optuna.db#old", f"sqlite:///{file}", "optuna.db", "optuna.db#old"):
        study = read(folder, source)
        assert rows(study) == ROWS
    assert [prior.trained for prior in study.priors] == [1, 0.2]
    assert "Left out: state is fail (trial 2)" in report(study) and not study.warnings
    loss = {"metric": "loss", "goal": "minimize"}
    assert read(folder, "optuna.db", objective=loss).priors[1].values == (0.8,)
    assert "there is no file" in refusal(folder, "sqlite:///optunna.db#old")
    assert (list(folder.iterdir()), file.read_bytes()) == ([file], before)


def test_storage_that_does_not_fit_is_refused_with_the_fix(tmp_path, monkeypatch):
    storage = optuna.storages.RDBStorage(f"sqlite:///{tmp_path}/o.db")
    fill(storage)
    fill(storage, "down", "minimize")
    fill(storage, "named", "minimize", "val_acc")
    fill(storage, "other", metric="f1")
    assert "Add one to its end: #old, #down" in refusal(tmp_path, "o.db")
    assert "Did you mean old?" in refusal(tmp_path, "o.db#olde")
    assert "it minimizes value, but this study maximizes val_acc" in refusal(tmp_path, "o.db#down")
    assert "Its best trials count as the worst here" in read(tmp_path, "o.db#named").warnings[0]
    assert "f1 is taken for val_acc" in read(tmp_path, "o.db#other").warnings[0]
    assert "It has lr, batch_size and act" in refusal(
        tmp_path, "o.db#old", parameters={"x": [1, 2]}
    )
    monkeypatch.setattr(optuna_import, "MOST_PRIORS", 2)
    assert "has over 2 trials, the limit" in refusal(tmp_path, "o.db#old")

    for change, said in [
        ("UPDATE alembic_version SET version_num = 'v2.6.0.a'", "is from an older Optuna"),
        ("DROP TABLE version_info", "is a database, but not Optuna's"),
    ]:
        with contextlib.closing(sqlite3.connect(tmp_path / "o.db")) as database, database:
            database.execute(change)
        before = (tmp_path / "o.db").read_bytes()
        assert said in refusal(tmp_path, "o.db#old")
        assert (tmp_path / "o.db").read_bytes() == before


def test_journal_is_read(tmp_path):
    fill(optuna.storages.JournalStorage(JournalFileBackend(str(tmp_path / "journal.log"))))
    assert rows(read(tmp_path, "journal.log#old")) == ROWS


def test_database_is_read_and_its_password_is_never_shown(tmp_path, postgres):
    url = postgres.new_database()
    said = refusal(tmp_path, url)
    assert "not Optuna's" in said
    with psycopg.connect(url) as database:
        tables = "SELECT * FROM pg_tables WHERE schemaname = 'public'"
        assert not database.execute(tables).fetchall()
    fill(url.replace("postgresql", "postgresql+psycopg"))
    study = read(tmp_path, f"{url}#old")
    assert rows(study) == ROWS and "hpt:***@127.0.0.1" in report(study)
    closed = f"127.0.0.1:{free_port()}/db"
    for source, cause in [
        (f"postgresql://hpt:{PASSWORD}@{closed}", "Connection refused"),
        (f"postgresql://hpt:a@{PASSWORD}@{closed}", "Write that as %40"),
        (f"mysql+cymysql://hpt:{PASSWORD}@{closed}", "driver is not installed"),
        (f"https://hpt:{PASSWORD}@{closed}.csv", "Download the file"),
    ]:
        said += (message := refusal(tmp_path, source))
        assert cause in message
    assert PASSWORD not in said + report(study) + repr(study)


@pytest.mark.parametrize("metric", [None, ACCURACY["metric"]])
def test_data_frame_and_dashboard_download_are_read(tmp_path, metric):
    storage = optuna.storages.InMemoryStorage()
    fill(storage, metric=metric).trials_dataframe().to_csv(tmp_path / "frame.csv")
    request = {"PATH_INFO": "/csv/0"}
    wsgiref.util.setup_testing_defaults(request)
    download = optuna_dashboard.wsgi(storage)(request, lambda *_: None)
    (tmp_path / "download.csv").write_bytes(b"".join(download))
    for file in ("frame.csv", "download.csv"):
        study = read(tmp_path, file)
        assert rows(study) == ROWS and not study.warnings
        assert study.priors[0].trained == 1 > study.priors[1].trained
