"""Old images outlive orchestrators, so the literal text here must stay readable for good."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpt import _records
from hpt._environment import TrialEnvironment
from hpt._records import NoteRecord, ReportRecord

names = st.text(min_size=1, max_size=30).filter(str.isprintable)


def test_version_1_lines_are_read():
    log = (
        b'50%|###  \r\n#hpt1 ["r","ab12",1,1700000000.5,"loss",3,0.25]\n'
        b'[default0]:#hpt1 ["r","ab12",2,1700000001.0,"loss",null,"-inf","a later field"]\r\n'
        b'#hpt1 ["n","params",["lr"]]\n#hpt1 ["a later kind"]\n#hpt2 {}\n'
    )
    assert list(_records.parse(log)) == [
        ReportRecord("ab12", 1, 1700000000.5, "loss", 3, 0.25),
        ReportRecord("ab12", 2, 1700000001.0, "loss", None, -math.inf),
        NoteRecord("params", ("lr",)),
    ]


def test_version_1_environment_is_read():
    text = (
        '{"version":1,"study":"s","number":3,"attempt":1,"job":"j","params":{"lr":0.1},'
        '"checkpoint_dir":"/c","objectives":["loss"],"judged":true,"a later field":0}'
    )
    expected = TrialEnvironment("s", 3, 1, "j", {"lr": 0.1}, "/c", ["loss"], True)
    assert TrialEnvironment.decode(text) == expected


def test_unknown_version_says_to_upgrade():
    with pytest.raises(ValueError, match="upgrade hpt-sdk"):
        TrialEnvironment.decode('{"version": 2}')


@given(names, st.none() | st.integers(0, 2**62), st.floats())
def test_report_survives_its_line_exactly(name, step, value):
    (record,) = _records.parse(_records.report_line("w", 1, 0.0, name, step, value))
    assert (record.name, record.step, repr(record.value)) == (name, step, repr(value))


def test_line_cut_anywhere_is_dropped_and_spoils_no_other():
    line = _records.report_line("w", 1, 0.0, "loss", 12, 0.125)
    following = _records.report_line("w", 2, 0.0, "loss", 13, 0.5)
    for length in range(len(line) - 1):
        assert [record.sequence for record in _records.parse(line[:length] + following)] == [2]


@given(
    st.lists(st.sampled_from(['"r"', '"n"', "1", "-1", "1e999", "null", "[]", "{}", '"w"', "[1]"]))
)
def test_malformed_lines_give_only_storable_records(fields):
    for record in _records.parse(f"#hpt1 [{','.join(fields)}]\n".encode()):
        check = _records.checked_note if isinstance(record, NoteRecord) else _records.checked_report
        assert check(record) == record
