"""Lines in the shapes that training frameworks print."""

import math

import pytest

from hpt._records import NoteRecord
from hpt_orchestrator.engine.messages.reasons import metric_missing, not_collected
from hpt_orchestrator.engine.reports.sources.log import LogSource
from hpt_orchestrator.engine.reports.sources.text import TextSource
from hpt_orchestrator.model.wording import nearest_metric
from tests.support.sources import drain, values
from tests.support.studies import make_study

COLON = {"pairs": ":"}


@pytest.fixture
def read(tmp_path):
    def read(collect, metric, text):
        """Return the metric's values, and the notes by kind."""
        (log := tmp_path / "log").write_text(text)
        study = make_study(collect=collect, objective={"metric": metric, "goal": "minimize"})
        records = drain(TextSource(log, study.collectors, metric) if collect else LogSource(log))
        noted = {r.kind: r.names for r in records if isinstance(r, NoteRecord)}
        return [value for name, _, value in values(records) if name == metric], noted

    return read


@pytest.mark.parametrize(
    ("collect", "metric", "line"),
    [
        ("json", "eval_loss", "{'eval_loss': 0.25, 'eval_runtime': 1.2, 'epoch': 1.0}"),
        ("json", "eval_loss", " 50%|## | 1/2 {'eval_loss': '0.25', 'epoch': '1'}"),
        ("json", "loss", "{'a': None, 'b': {}, 'c': [1, 2], 'd': 'x, }', 'loss': 0.25, 'e': nan}"),
        ("json", "loss", "{'loss': tensor(0.2500, device='cuda:0', grad_fn=<NllLossBackward0>)}"),
        ("json", "loss", "{'loss': <tf.Tensor: shape=(), dtype=float32, numpy=0.25>, 'a': 1}"),
        ("json", "loss", "{'loss': Array(0.25, dtype=float32), \"it's\": True}"),
        ("json", "metrics/mAP50(B)", "{'metrics/mAP50(B)': np.float64(0.25), 'fitness': 1}"),
        ("json", "val/ndcg@10", "INFO [{'val': OrderedDict({'a': 1}), 'val': {'ndcg@10': 0.25}}]"),
        ("json", "valid_loss", '12:00:01 | INFO | valid | {"epoch": 1, "valid_loss": "0.25"}'),
        ("pairs", "val_loss", "Epoch 0: 100%|##| 9/9 [00:01<00:00, v_num=0, val_loss=0.250]"),
        ("pairs", "loss", "loss='0.25' lr=\"3\""),
        ("pairs", "loss", "Result(loss=tensor([0.25]), n=np.int64(3))"),
        ("pairs", "loss", "Epoch[3]loss=0.25"),
        *(
            (collect, name, f"{start}a{sign}1 {name}{sign}0.25 b{sign}2")
            for name in ("mAP@0.5", "mAP@0.5:0.95", "metrics/mAP50-95(B)", "AP[0.5]", "AP@[.5:.95]")
            for collect, start, sign in (
                ("pairs", "", "="),
                (COLON, "", ": "),
                (None, "#hpt1 ", "="),
            )
        ),
        (COLON, "val_loss", "9/9 - 1s - 50ms/step - loss: 0.9000 - val_loss: 2.5000e-01"),
        (COLON, "validation_1-ndcg@10", "[7]\tvalidation_0-ndcg@10:0.9\tvalidation_1-ndcg@10:0.25"),
        (COLON, "valid_1's l2", "[7]\ttraining's l2: 0.9\tvalid_1's l2: 0.25"),
        (COLON, "test", "7:\tlearn: 0.9\ttest: 0.25\tbest: 0.2 (3)\ttotal: 57ms\tremaining: 1.2s"),
        (COLON, "coco/bbox_mAP", "05/01 12:00:01 - Epoch(val) [1][9/9]  coco/bbox_mAP: 0.2500"),
        ({"pairs": r"(\S+): (\S+)"}, "acc@1", "acc@1: 0.25, acc@5: 0.9"),
        ({"regex": r"subset \| loss (\S+)"}, "loss", "valid on 'valid' subset | loss 0.25 | ppl 1"),
        ({"regex": r"'loss': (\S+)"}, "loss", "{'loss': '0.25', 'epoch': '1'}"),
        ({"regex": r"loss (\S+)"}, "loss", "loss tensor(0.25, device='cuda:0')"),
        (None, "loss", "#hpt1 loss=np.float32(0.25) acc='3'"),
        (None, "loss", "#hpt1 {'loss': tensor(0.25)}"),
    ],
)
def test_metric_is_read_as_a_framework_prints_it(read, collect, metric, line):
    assert read(collect, metric, line) == ([0.25], {})


@pytest.mark.parametrize("nan", ["nan", "'nan'", "tensor(nan)", "np.float64(nan)"])
def test_diverged_loss_in_a_dict_is_not_passed_over(read, nan):
    assert math.isnan(read("json", "loss", f"{{'loss': 1}}\n{{'loss': {nan}}}")[0][-1])


def test_trainers_evaluation_after_training_is_not_part_of_the_curve(read):
    def evaluation(loss, epoch):
        return f"{{'eval_loss': '{loss}', 'eval_runtime': '1', 'epoch': '{epoch}'}}\n"

    summary = "{'train_runtime': '9', 'train_loss': '3', 'epoch': '2'}\n"
    log = evaluation(0.5, 1) + evaluation(0.4, 2) + summary + evaluation(0.9, 2)
    assert read("json", "eval_loss", log)[0] == [0.5, 0.4]
    assert read("json", "eval_loss", log * 2)[0] == [0.5, 0.4] * 2
    assert read("json", "final/eval_loss", log)[0] == [0.9]
    assert read("json", "eval_loss", summary + evaluation(0.9, 2))[0] == [0.9]
    assert read("json", "eval_loss", summary + evaluation(0.9, 2) + evaluation(7, 2))[0] == [0.9]
    assert read({"regex": r"eval_loss\W+([\d.]+)"}, "loss", log)[0] == [0.5, 0.4]
    listed = "train_runtime = 0:00:09\ntrain_samples_per_second = 3\neval_loss = 0.4\neval_loss = 7"
    assert read("pairs", "eval_loss", listed)[0] == [0.4]
    own = "train_runtime=3\neval_loss=0.5\ntrain_runtime=3\neval_loss=0.4"
    assert read("pairs", "eval_loss", own)[0] == [0.5, 0.4]


@pytest.mark.parametrize(
    ("collect", "line"),
    [
        ("pairs", "now[loss=%s, over 50 frames], total[loss=%s, over 300 frames]"),
        (COLON, "Train loss: %s, Val loss: %s"),
        ({"pairs": r"(\w+) (\d\S*)"}, "loss %s loss %s"),
        ({"regex": r"loss (\S+)"}, "train loss %s val loss %s"),
        ("json", '{"loss": %s, "loss": %s}'),
        (None, "#hpt1 loss=%s loss=%s"),
    ],
)
def test_name_that_is_twice_on_a_line_gives_its_last_value_and_a_note(read, collect, line):
    log = f"{line % (0.2, 0.9)}\n{line % (0.1, 0.8)}\n"
    assert read(collect, "loss", log) == ([0.9, 0.8], {"twice": ("loss", "0.1", "0.8")})
    assert read(collect, "loss", line % (0.5, 0.5)) == ([0.5], {})


def test_last_line_that_gives_no_number_is_noted_but_an_early_one_is_not(read):
    assert read("pairs", "loss", "loss=n/a\nloss=3") == ([3], {})
    assert read("pairs", "loss", "loss=3\nloss=n/a") == ([3], {"ends_unread": ("loss", "n/a")})


def test_repeats_that_are_harmless_get_no_note(read):
    assert read("pairs", "loss", "a=1 a=2 loss=3") == ([3], {})
    assert read({"regex": r"(?P<step>\d):(\d)"}, "loss", "1:5 2:4") == ([5, 4], {})


@pytest.mark.parametrize(
    ("collect", "line", "said"),
    [
        ({"regex": r"loss: (\S+)"}, "loss: n/a", 'matched, but gave "n/a", which is not a number'),
        ({"regex": r"loss:(\d*)"}, "loss: 3", 'gave "", which is not a number'),
        ({"regex": r"(?P<step>\S+) loss (\S+)"}, "1/9 loss 3", 'gave the step "1/9"'),
        ({"pairs": r"(\w+): (\S+)"}, "loss: 0,25", 'gave "0,25"'),
        ("pairs", "loss=tensor([0.2, 0.3])", 'gave "tensor([0.2"'),
        ("json", '{"loss": null}', 'gave "null"'),
        ("json", "{'loss': array([1., 2.])}", 'gave "array([1., 2.])"'),
        ("json", "{'loss': 0.25, 'cut", "The nearest line"),
        ("pairs", "- loss: 0.25", "`collect: {pairs: ':'}` would read it"),
        ("pairs", "{'loss': 0.25}", "`collect: json` would read it"),
    ],
)
def test_line_that_gives_no_number_is_explained(read, collect, line, said):
    found, noted = read(collect, "loss", line)
    assert not found
    assert said in not_collected(make_study(collect=collect), "loss", {}, noted).message


@pytest.mark.parametrize(
    "name", ["val_accuracy", "Validation/Acc", "acc_val", "valAcc", "vall_acc"]
)
def test_same_metric_by_another_spelling_is_suggested(name):
    assert nearest_metric("val_acc", ["loss", name, "train_acc"]) == name


@pytest.mark.parametrize(
    ("metric", "other"),
    [
        ("accuracy", "epoch"),
        ("val_loss", "train_loss"),
        ("val_acc", "val_auc"),
        ("top1_accuracy", "top5_accuracy"),
        ("ndcg@1", "ndcg@10"),
        ("test_accuracy", "best_accuracy"),
        ("loss", "lr"),
    ],
)
def test_another_metric_is_listed_but_never_suggested(metric, other):
    study = make_study(collect="pairs")
    for reason in (
        metric_missing(metric, {other: 1}, ()),
        not_collected(study, metric, {other: 1}, {}),
    ):
        assert f'"{other}"' in reason.message and "Did you mean" not in reason.message


@pytest.mark.parametrize(
    ("collect", "text", "curve"),
    [
        ("json", "{\"loss\": 0.5}\ntest results: {'loss': 0.9}\n", [0.5]),
        ("json", "{\"loss\": 0.5}\n{'loss': 0.9, 'epoch': 1}\n{'loss': 'mse'}\n", [0.5]),
        ("json", "{'loss': 0, 'lr': 1}\n" * 2 + '{"loss": 0.6}\n{"loss": 0.5}\n', [0.6, 0.5]),
        (["json", "pairs"], "{'loss': 0}\nloss=0.5\n{'loss': 0.9}\n", [0.5]),
        ("json", "{\"lr\": 1}\n{'loss': 0.6}\n{'loss': 0.6}\n{'loss': 0.5}\n", [0.6, 0.6, 0.5]),
    ],
)
def test_dicts_count_only_for_a_name_that_no_other_line_gives(read, collect, text, curve):
    assert read(collect, "loss", text) == (curve, {})


@pytest.mark.parametrize(
    ("text", "curve"),
    [("{'loss': 2, 'epoch': 1}\n", [2]), ("{'loss': 2}\n{'loss': 1}\n{'loss': 1}\n", [2, 1, 1])],
)
def test_curve_in_dicts_is_read_while_the_trial_runs(tmp_path, text, curve):
    (log := tmp_path / "log").write_text(text)
    records = drain(TextSource(log, make_study(collect="json").collectors, "loss"), ended=False)
    assert [value for name, _, value in values(records) if name == "loss"] == curve


def test_curve_in_dicts_that_json_continues_is_noted(read):
    text = "{'loss': 2, 'epoch': 1}\n" + '{"loss": 1}\n' + "{'loss': 3, 'epoch': 2}\n"
    assert read("json", "loss", text) == ([2, 1], {"also_in_dicts": ("loss",)})


@pytest.mark.parametrize(
    ("collect", "metric", "text", "words"),
    [
        (COLON, "Loss", "train Loss: 1 Acc: 1\nval Loss: 2 Acc: 2\n", ("train", "val")),
        (COLON, "Acc", "train Loss: 1 Acc: 1\nval Loss: 2 Acc: 2\n", ("train", "val")),
        ("pairs", "loss", "[Valid] epoch=1 loss=1\nTest set: loss=2\n", ("Valid", "Test")),
        ("pairs", "loss", "loss=1\nphase=eval loss=2\n", ("", "eval")),
        ("json", "a", '{"a": 1, "mode": "train"}\n{"a": 2, "mode": "val"}\n', ("train", "val")),
        ({"regex": r"Loss: (\S+)"}, "a", "train Loss: 1\nval Loss: 2\n", ("train", "val")),
        ({"regex": r"val L: (\S+)"}, "a", "train L: 9\nval L: 1\nval L: 2 test L: 9\n", None),
        ("pairs", "loss", "loss=1\nTraining ends. test.py val_acc=9 val=9 loss=2\n", None),
        ("pairs", "val_loss", "val_loss=1\nValidation: val_loss=2\n", None),
        ("json", "a", '{"a": 1}\n{"a": 2, "test": {"b": 9}}\n', None),
    ],
)
def test_objective_that_is_printed_for_two_splits_is_noted(read, collect, metric, text, words):
    assert read(collect, metric, text) == ([1, 2], {"splits": (metric, *words)} if words else {})
