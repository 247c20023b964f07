"""The collectors that read text, fed through the source as a log would be."""

import json
import math
import os
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpt._records import NoteRecord, ReportRecord, checked_report
from hpt_orchestrator.backends.capped_log import CappedLog
from hpt_orchestrator.collectors.lines import LONGEST_LINE
from hpt_orchestrator.engine.attempts import logs
from hpt_orchestrator.engine.reports.sources.follower import leftover
from hpt_orchestrator.engine.reports.sources.log import LogSource
from hpt_orchestrator.engine.reports.sources.text import TextSource
from hpt_orchestrator.model.collector import Collector
from hpt_orchestrator.model.errors import InputError
from tests.support.sources import drain, values
from tests.support.studies import make_study

LOSS = Collector("regex", r"loss: (\S+)")
PAIRS, JSON, HYPERTUNE = Collector("pairs"), Collector("json"), Collector("hypertune")


def read(collectors, *pieces):
    """Return the records of a log that grows by these pieces. No collectors: the marked lines."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        source = TextSource(log, collectors, "loss") if collectors else LogSource(log)
        records = []
        for piece in pieces:
            with log.open("ab") as stream:
                stream.write(piece)
            records += drain(source, ended=False)
        return records + drain(source)


def notes(records):
    return [tuple(record) for record in records if isinstance(record, NoteRecord)]


def hypertune_line(number, step=None):
    fields = {"loss": str(number), "global_step": str(number if step is None else step)}
    fields.update(checkpoint_path="", timestamp=1.7e9 + number, trial="1")
    return json.dumps(fields, sort_keys=True).encode() + b"\n"


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([b"\x1b[1;32mloss\x1b[0m: \x1b[33m0.5\x1b[0m\n"], [0.5]),
        ([b"10% loss: 3\r50% loss: 2\r100% loss: 1\r\n"], [3, 2, 1]),
        ([b"lo", b"ss: 0.1", b"25\n"], [0.125]),
        ([b"\x00\xff\xfe\x80 loss: 2\n\xc3\n"], [2]),
        ([b"\xff" * (3 * LONGEST_LINE) + b"loss: 2\n"], [2]),
        ([b"loss: 1e-05, next\nloss: n/a\nloss: 7"], [1e-05, 7]),
        ([b"[worker-0] loss: 9\rloss: 9\nloss: 1\n"], [1]),
        ([b"hello\n[worker-1] loss: 4\n[worker-0] loss: 9\n[worker-1] loss: 3\n"], [4, 3]),
    ],
)
def test_regex_reads_what_a_terminal_would_show(pieces, expected):
    assert [value for _, _, value in values(read([LOSS], *pieces))] == expected


def test_progress_bar_is_read_before_its_line_ends(tmp_path):
    (tmp_path / "log").write_bytes(b"\rloss: 3\rloss: 2")
    source = TextSource(tmp_path / "log", [LOSS], "loss")
    assert values(drain(source, ended=False)) == [("loss", None, 3)]


def test_named_groups_are_metrics_and_the_step():
    collector = Collector("regex", r"(?P<step>\d+): (?P<loss>\S+)(?: acc (?P<acc>\S+))?")
    found = values(read([collector], b"3: 0.5 acc 0.9\n4: 0.25\n"))
    assert found == [("loss", 3, 0.5), ("acc", 3, 0.9), ("loss", 4, 0.25)]


@pytest.mark.parametrize(
    ("pattern", "printed", "taken"),
    [(r"([\d.]+)", "1e-05", "1.0"), (r"(\d+)", "0.75", "0.0"), (r"(\d+)", "1,234.5", "1.0")],
)
def test_number_that_a_pattern_cuts_short_is_noted(pattern, printed, taken):
    records = read([Collector("regex", f"loss: {pattern}")], f"loss: {printed}\n".encode())
    assert notes(records) == [("cut_short", (printed, taken))]


@pytest.mark.parametrize(
    ("collect", "said"),
    [
        ({"regex": r"(?<=loss: )(\S+)"}, "lookbehind"),
        ({"regex": r"(\d)\1"}, "backreference"),
        ({"regex": r"loss\n(\d)"}, "newline"),
        ({"regex": r"loss"}, "needs one group"),
        ({"regex": r"(?P<other>\d)"}, "no group for the objective"),
        ({"pairs": r"(\w+)"}, "needs two groups"),
        ({"pairs": 3}, "takes true, or a pattern"),
        ({"hypertune": True, "file": "x"}, "goes with regex"),
        ({"tensorboard": "gs://bucket/x"}, "Mount a bucket"),
        ({"tensorboard": "{{trial.numbr}}"}, "Did you mean trial.number"),
        ("tensorboard", "{tensorboard: FOLDER}"),
    ],
)
def test_collector_that_cannot_work_is_refused(collect, said):
    with pytest.raises(InputError) as refusal:
        make_study(collect=collect)
    assert said in str(refusal.value) and "collect" in str(refusal.value)


def test_pairs_take_whole_names_and_whole_numbers():
    line = b"run --lr=3 step=7 val/loss = 1.e-3, loss=tensor(0.5) at=12:30 v=1.2.3 mode=info a=-inf"
    expected = [("val/loss", 7, 0.001), ("loss", 7, 0.5), ("a", 7, -math.inf)]
    assert values(read([PAIRS], line)) == expected


def test_step_that_starts_again_each_epoch_is_not_taken_for_the_step():
    log = b"step=1 loss=4\nstep=2 loss=3\nstep=1 loss=2\nstep=2 loss=1\n"
    assert [step for _, step, _ in values(read([PAIRS], log))] == [1, 2, None, None]


def test_two_patterns_give_one_number_once_and_only_listed_metrics():
    filters = [Collector("pairs", p, metrics=("acc",)) for p in (r"(\w+): (\S+)", r"(\w+): (\d+)")]
    records = read(filters, b"loss: 2 acc: 3 lr: 4\n")
    assert values(records) == [("loss", None, 2), ("acc", None, 3)]
    assert notes(records) == [("passed_over", ("lr",))]


def test_json_takes_numbers_quoted_or_nested_and_outlasts_a_bad_line():
    log = (
        b'{"a": {"loss": 9}, "cu\nINFO {x} {"step": 2, "loss": "0.5", "v": {"acc": 1}, "ok": true}'
    )
    assert values(read([JSON], log)) == [("loss", 2, 0.5), ("v/acc", 2, 1)]


def test_hypertune_repeats_are_read_once_and_hidden_from_the_log(tmp_path):
    lines = [hypertune_line(number) for number in range(150)]
    log = b"".join(b"".join(lines[max(end - 100, 0) : end]) for end in range(1, 151))
    assert values(read([HYPERTUNE], b"bar 5%", log)) == [("loss", n, n) for n in range(150)]
    assert not values(read([JSON], b"".join(lines)))
    (tmp_path / "log").write_bytes(b"hello\n" + log + b"[worker-0] " + lines[0])
    assert logs.tail(tmp_path / "log") == ["hello"]


def test_hypertune_reports_without_steps_are_counted():
    log = b"".join(hypertune_line(number, step=0) for number in (5, 6, 7))
    assert values(read([HYPERTUNE], log)) == [("loss", 0, 5), ("loss", None, 6), ("loss", None, 7)]


def test_full_log_still_takes_each_hypertune_report_once(tmp_path):
    log = CappedLog(str(tmp_path / "log"), 10)
    for piece in [b"x" * 20 + b"\n", b"y\n", hypertune_line(1), hypertune_line(1) + b"z\n"]:
        log.write(piece)
    assert (tmp_path / "log").read_bytes().count(hypertune_line(1)) == 1


def test_any_program_reports_by_a_marked_line():
    log = b'+ echo #hpt1 loss=9\n5%#hpt1 loss=1 step=2\r\n#hpt1 loss: 3\n#hpt1 {"val loss": 4}'
    records = read([], log)
    assert values(records) == [("loss", 2, 1), ("val loss", None, 4)]
    assert notes(records) == [("misprinted", ("loss: 3",))]


def test_nearest_line_is_noted_when_nothing_matches():
    records = read([PAIRS], b"starting\nval_loss: 0.89\nsaved 3 files\n")
    assert notes(records) == [("nearest_line", ("val_loss: 0.89",))]


@pytest.mark.parametrize(
    ("mode", "text", "expected"),
    [
        ("a", "", []),
        ("a", "loss=2\n", [2]),
        ("w", "loss=3\nloss=4\n", [3, 4]),
        ("w", "loss=1\n", [1]),
    ],
)
def test_only_what_this_attempt_wrote_to_a_file_is_read(tmp_path, mode, text, expected):
    file = tmp_path / "metrics"
    file.write_text("loss=1\n")
    os.utime(file, (1, 1))
    source = TextSource(file, [Collector("pairs", path="metrics")], "loss", leftover(file))
    assert not drain(source, ended=False)
    with file.open(mode) as stream:
        stream.write(text)
    assert [value for _, _, value in values(drain(source))] == expected


def test_file_that_is_written_anew_gives_each_value_once(tmp_path):
    file = tmp_path / "metrics"
    source, stored = TextSource(file, [Collector("pairs", path="metrics")], "loss"), {}
    for text in ("loss=1\n", "loss=1\nloss=2\n", "loss=3\n", "loss=1\n"):
        file.write_text(text)
        for record in drain(source, ended=False):
            stored.setdefault(record[:2], record.value)
    assert list(stored.values()) == [1, 2, 3, 1]


FRAGMENTS = st.sampled_from(
    [
        *(b"loss: ", b"loss=", b"step=", b"1", b"-2.5e", b"9" * 400, b"nan", b" ", b"\r", b"\n"),
        *(b"\x1b[", b"0m", b'{"loss": ', b'{"step": 1e999, "\\ud800": ', b"}", b"[" * 2000),
        *(b"#hpt1 ", b"[worker-0] ", hypertune_line(1), hypertune_line(2)[:-9]),
    ]
)


@pytest.mark.parametrize("collectors", [[LOSS], [PAIRS], [JSON], [HYPERTUNE], []])
@given(pieces=st.lists(FRAGMENTS | st.binary(max_size=6), max_size=30))
def test_any_log_gives_reports_that_can_be_stored_however_it_arrives(collectors, pieces):
    def numbered(records):
        reports = [checked_report(r) for r in records if isinstance(r, ReportRecord)]
        return [repr(report._replace(time=0)) for report in reports]

    assert numbered(read(collectors, *pieces)) == numbered(read(collectors, b"".join(pieces)))


@pytest.mark.parametrize("unit", [b"a", b"a=1", b"{", b'{"a":', b"\x1b[1", b"#hpt1 ", b"a  "])
def test_long_lines_take_no_long_time(unit):
    start = time.process_time()
    for collectors in ([LOSS, PAIRS, JSON], [HYPERTUNE], []):
        read(collectors, unit * (LONGEST_LINE // len(unit)) + b"\n")
    assert time.process_time() - start < 2
