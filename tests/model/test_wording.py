import pytest

from hpt_orchestrator.model.terminal import plain_lines, safe_log, visible
from hpt_orchestrator.model.wording import is_near_miss


@pytest.mark.parametrize("name", ["val_acc", "Val/Accuracy", "validation_accuracy", "val_acuracy"])
def test_misspelling_is_a_near_miss(name):
    assert is_near_miss("val_accuracy", name)


@pytest.mark.parametrize("name", ["train_accuracy", "val_loss", "accuracy", "loss"])
def test_metric_that_scripts_report_beside_the_objective_is_not(name):
    assert not is_near_miss("val_accuracy", name)


def test_nothing_that_commands_a_terminal_is_shown():
    log = "\x1b]0;title\x07\x1b[2J\x1b[31mred\x1b[0m 1%\r2%\x08\n"
    assert safe_log(log, colours=True) == "\x1b[31mred\x1b[0m 1%\r2%\\x08\n"
    assert plain_lines(log) == ["2%\\x08"]
    assert visible("a\x1b[2J\x9b") == "a\\x1b[2J\\x9b"


def test_keras_bar_is_redrawn_and_its_backspaces_are_not_spelt_out():
    pieces = ["\r1/2\b\b", "\b\r2/2\b\b\b\r2/2 done\n"]
    assert "".join(safe_log(piece, colours=False) for piece in pieces) == "\r1/2\r2/2\r2/2 done\n"
