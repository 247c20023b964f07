import json

import pytest

from hpt_orchestrator.formats.native.warm_start import Place, locate, without_password
from hpt_orchestrator.formats.overrides import Overrides
from hpt_orchestrator.formats.study_reader import read_file
from hpt_orchestrator.model.errors import InputError
from tests.support.studies import make_study

URL = "postgresql://me:s3#c/r:et@127.0.0.1/db"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "study.yaml").write_text("command: 'true'\nwarm_start: stated.csv\n")
    return tmp_path / "study.yaml"


@pytest.mark.parametrize(
    ("source", "place"),
    [
        ("old-study", Place("study", "old-study")),
        ("team/v1.2#3", Place("study", "team/v1.2#3")),
        ("runs #2.CSV", Place("file", "/at/c#/runs #2.CSV")),
        ("./results", Place("file", "/at/c#/results")),
        ("/data/o.db#a.csv", Place("file", "/data/o.db", "a.csv")),
        ("sqlite:///o.db#a#b", Place("file", "/at/c#/o.db", "a#b")),
        ("sqlite:////data/o?timeout=3", Place("file", "/data/o")),
        (f"{URL}#a", Place("database", URL, "a")),
    ],
)
def test_typed_source_starts_where_it_was_typed(file, source, place):
    assert locate(source, "/at/c#") == place
    folder = "/at" if source == "./results" else "/at/c#"
    study = read_file(file, Overrides(warm_start=[source], typed_in=folder))
    assert [locate(one, study.dir) for one in study.warm_start] == [locate(source, folder)]


@pytest.mark.parametrize(
    "flags",
    [
        {"warm_start": [URL]},
        {"settings": [f"warm_start=['{URL}', old]"]},
        {"warm_start": ["postgresql://127.0.0.1/db?user=me&password=s3cr:et#a"]},
    ],
)
def test_password_is_in_nothing_that_is_stored_or_sent(file, flags):
    study = read_file(file, Overrides(**flags))
    kept = study.long_form + json.dumps(study.source.overrides)
    assert "s3" not in kept.replace(str(file.parent), "") and "r:et" not in kept
    assert "r:et" in locate(study.warm_start[0], "").where
    assert read_file(file, Overrides(**study.source.overrides)).long_form == study.long_form


def test_stored_url_leaves_the_password_to_the_driver():
    assert locate(without_password(URL), "").where == "postgresql://me@127.0.0.1/db"


@pytest.mark.parametrize(
    ("stated", "said"),
    [
        ({"url": URL}, "warm_start: must be a study's name, a CSV file"),
        (["a", " "], r"warm_start\[1\]: must be"),
        (["a", "a"], "a is given twice"),
        ([str(number) for number in range(101)], "the limit is 100"),
    ],
)
def test_malformed_key_is_refused(stated, said):
    with pytest.raises(InputError, match=said) as raised:
        make_study(warm_start=stated)
    assert "s3" not in str(raised.value)
