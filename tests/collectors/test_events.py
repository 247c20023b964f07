"""Event files, written by TensorBoard's own code."""

import io
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from hpt._proto import POOL
from hpt._records import NoteRecord
from hpt_orchestrator.collectors import events
from hpt_orchestrator.collectors.events import EventFile
from hpt_orchestrator.engine.reports.sources.tensorboard import TensorBoardSource, leftover
from tests.support.sources import drain, values


def record(data):
    stream = io.BytesIO()
    RecordWriter(stream).write(data)
    return stream.getvalue()


def event(step=1, tag="acc", **value):
    return record(Event(step=step, summary={"value": [{"tag": tag, **value}]}).SerializeToString())


def write(folder, *numbers, name="events.out.tfevents.1"):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / name).open("ab") as stream:
        stream.write(b"".join(event(number, simple_value=number) for number in numbers))


def read(data):
    return [found[:3] for found in EventFile().feed(data)]


def test_both_encodings_are_read():
    tensor = record(Event(step=2, summary=scalar_pb("acc", 0.75)).SerializeToString())
    assert read(event(0, simple_value=0) + tensor) == [("acc", 0, 0), ("acc", 2, 0.75)]


@pytest.mark.parametrize(
    "tensor",
    [
        {"dtype": 1, "tensor_content": struct.pack("<f", 2)},
        {"dtype": 2, "double_val": [2]},
        {"dtype": 3, "int_val": [2]},
        {"dtype": 9, "tensor_content": struct.pack("<q", 2)},
        {"dtype": 14, "half_val": [0x4000]},
        {"dtype": 19, "tensor_content": struct.pack("<e", 2)},
    ],
)
def test_every_type_of_number_is_read(tensor):
    assert read(event(tensor=tensor)) == [("acc", 1, 2)]


def test_what_is_no_scalar_is_passed_over(monkeypatch):
    monkeypatch.setattr(events, "LARGEST_RECORD", 100)
    one = {"dtype": 1, "float_val": [1]}
    data = event(tag="h", tensor=one, metadata={"plugin_data": {"plugin_name": "hparams"}})
    data += event(tag="h", tensor=one) + event(tensor={"dtype": 1, "float_val": [1, 2]})
    data += record(b"x" * 500) + event(simple_value=3)
    file = EventFile()
    found = [one for at in range(0, len(data), 7) for one in file.feed(data[at : at + 7])]
    assert [one.value for one in found] == [3] and not file.damaged


WHOLE = b"".join(event(step, simple_value=step) for step in range(5))


@given(st.integers(0, len(WHOLE) - 1), st.integers(1, 255), st.integers(0, len(WHOLE)))
def test_damage_is_seen_and_never_gives_a_wrong_value(at, flip, cut):
    data, file = bytearray(WHOLE), EventFile()
    data[at] ^= flip
    found = [one[:3] for one in file.feed(data[:cut]) + file.feed(data[cut:])]
    assert file.damaged and set(found) < set(read(WHOLE))


@given(st.binary(max_size=40), st.integers(0, 30), st.integers(0, 3))
def test_any_record_leaves_the_next_one_readable(noise, at, length):
    sound = event(tensor={"dtype": 19, "half_val": [-1]}, tag="x")[12:-4]
    data = record(sound[:at] + noise + sound[at + length :]) + event(simple_value=3)
    assert read(data)[-1] == ("acc", 1, 3)


def test_files_of_earlier_jobs_are_never_read(tmp_path):
    write(tmp_path / "run", 9)
    source = TensorBoardSource(tmp_path, "acc", (), leftover(tmp_path))
    write(tmp_path / "run", 1, 2, name="events.out.tfevents.2")
    assert values(drain(source)) == [("acc", 1, 1), ("acc", 2, 2)]


@pytest.mark.parametrize(
    ("folders", "objective", "expected"),
    [
        (["train", "validation"], "acc", [2]),
        (["train", "validation"], "train/acc", [1]),
        (["train"], "acc", [1]),
        (["a/x", "b/x"], "b/x/acc", [2]),
    ],
)
def test_tag_in_several_folders_is_taken_from_one(tmp_path, folders, objective, expected):
    for number, folder in enumerate(folders, 1):
        write(tmp_path / folder, number)
    found = values(drain(TensorBoardSource(tmp_path, objective, (), ())))
    assert [value for name, _, value in found if name == objective] == expected


def test_tag_that_could_be_either_folders_is_noted(tmp_path):
    write(tmp_path / "a", 1)
    write(tmp_path / "b", 2, name="events.out.tfevents.2")
    records = drain(TensorBoardSource(tmp_path, "acc", (), ()))
    assert NoteRecord("ambiguous", ("acc", "a", "b")) in records


def test_long_file_is_read_a_piece_at_a_time(tmp_path):
    write(tmp_path, *range(5000))
    source = TensorBoardSource(tmp_path, "acc", (), ())
    first = source.read(False)
    assert 0 < len(first) < 2500
    assert [step for _, step, _ in values(first + drain(source))] == list(range(5000))


def test_event_messages_are_in_neither_tensorboards_pool_nor_the_one_that_reflection_shows():
    ours = events.Event.DESCRIPTOR
    for pool in (Event.DESCRIPTOR.file.pool, POOL):
        with pytest.raises(KeyError):
            pool.FindMessageTypeByName(ours.full_name)


@pytest.mark.parametrize(
    ("during", "expected"),
    [
        ([10, 20], [("eval/loss", 10), ("eval/loss", 20), *[("final/eval/loss", 20)] * 2]),
        ([], [("eval/loss", 20), ("final/eval/loss", 20)]),
    ],
)
def test_evaluation_after_the_trainer_has_finished_is_kept_apart(tmp_path, during, expected):
    logged = [*((step, "eval/loss") for step in during), (20, "train/train_runtime")]
    logged += [(20, "eval/loss")] * 2
    data = b"".join(event(step, tag, simple_value=1.0) for step, tag in logged)
    (tmp_path / "events.out.tfevents.1").write_bytes(data)
    found = drain(TensorBoardSource(tmp_path, "eval/loss", (), ()))
    assert [(one.name, one.step) for one in found if "loss" in one.name] == expected
