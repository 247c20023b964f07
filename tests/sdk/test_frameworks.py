"""The callbacks, on the real libraries with two ranks over gloo."""

import contextlib
import subprocess
import sys

from tests.support.project import OBJECTIVE

OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1"}
FROM_STEP_TWO = {"name": "threshold", "lower": 1, "min_step": 2}

LIGHTNING = """
import lightning, torch
from lightning.pytorch.callbacks import ModelCheckpoint
from hpt.lightning import HptCallback

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(2, 1)
    def training_step(self, batch):
        self.log("epoch_trained", self.current_epoch + 1.0, on_step=False, on_epoch=True)
        return self.layer(batch).sum()
    def validation_step(self, batch):
        time.sleep(0.3)  # Only a slow step waits for its verdict.
        self.log("score", 0.5)
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)

data = torch.utils.data.DataLoader(torch.ones(4, 2), batch_size=2)
trainer = lightning.Trainer(
    accelerator="cpu", devices=2, strategy="ddp", max_epochs=1000, logger=False,
    enable_progress_bar=False, val_check_interval=1,
    callbacks=[ModelCheckpoint(hpt.trial().checkpoint_dir, "{epoch}"), HptCallback()],
)
trainer.fit(Model(), data, data)
trainer.strategy.barrier()  # Rank 0 may still be removing the older checkpoint.
note(trainer.global_rank, trainer.current_epoch, *os.listdir(hpt.trial().checkpoint_dir))
trainer.strategy.barrier()
"""

HUGGING_FACE = """
import torch, transformers
from hpt.huggingface import HptCallback

class Model(torch.nn.Linear):
    def forward(self, x, labels):
        logits = super().forward(x)
        return {"loss": logits.mean(), "logits": logits}

def score(_):
    time.sleep(0.3)  # Only a slow step waits for its verdict.
    return {"score": 0.5}

folder = hpt.trial().checkpoint_dir
data = [{"x": torch.ones(2), "labels": 0}] * 8
arguments = transformers.TrainingArguments(
    folder, use_cpu=True, ddp_backend="gloo", report_to="none", disable_tqdm=True, max_steps=1000,
    eval_strategy="steps", eval_steps=3, logging_steps=2, save_steps=500,
)
trainer = transformers.Trainer(
    Model(2, 1), arguments, train_dataset=data, eval_dataset=data, compute_metrics=score,
    callbacks=[HptCallback()],
)
trainer.train()
torch.distributed.barrier()
note(arguments.process_index, trainer.state.global_step, *os.listdir(folder))
torch.distributed.destroy_process_group()
"""


def run_until_pruned(project, script, **keys):
    project.study(script, env=OFFLINE, pruner=FROM_STEP_TWO, stop_grace="60s", **keys)
    project.run()
    (trial,) = project.trials()
    assert (trial.state, trial.last_step, trial.attempts[0].exit_code) == ("pruned", 2, 0)
    project.assert_nothing_left()
    with contextlib.closing(project.home.open_store()) as store, store.snapshot() as snapshot:
        study = snapshot.study("s").id
        return snapshot.attempts(study, snapshot.trials(study))[0][0].notes.get("planned_steps")


def reported(project, name):
    return [(m.step, m.value) for m in project.metrics() if m.name == name]


def test_lightning_saves_and_then_stops_on_both_ranks(project):
    assert run_until_pruned(project, LIGHTNING) == ("1000",)
    assert sorted(project.notes()) == ["0 2 epoch=1.ckpt", "1 2 epoch=1.ckpt"]
    assert reported(project, "score") == [(1, 0.5), (2, 0.5)]
    assert reported(project, "epoch_trained") == [(1, 1), (2, 2)]


def test_hugging_face_saves_and_then_stops_on_both_ranks(project):
    objective = {**OBJECTIVE, "metric": "eval_score"}
    command = "torchrun --nproc_per_node=2 train.py"
    planned = run_until_pruned(project, HUGGING_FACE, command=command, objective=objective)
    assert planned == ("333.333",)
    assert sorted(project.notes()) == ["0 6 checkpoint-6", "1 6 checkpoint-6"]
    assert reported(project, "eval_score") == [(1, 0.5), (2, 0.5)]
    assert [step for step, _ in reported(project, "loss")] == [2, 4, 6]


def test_import_of_hpt_loads_no_framework():
    code = "import hpt, sys; print(*{'torch', 'lightning', 'transformers'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


AFTER_TRAINING = """
import torch, transformers
from hpt.huggingface import HptCallback

class Model(torch.nn.Linear):
    def forward(self, x, labels):
        return {"loss": labels.mean() + 0 * super().forward(x).mean(), "logits": x}

def rows(loss):
    return [{"x": torch.ones(2), "labels": loss}]

for name, strategy in (("during", "epoch"), ("after", "no")):
    arguments = transformers.TrainingArguments(
        "out", use_cpu=True, report_to="none", disable_tqdm=True, num_train_epochs=2,
        eval_strategy=strategy, save_strategy="no",
    )
    trainer = transformers.Trainer(
        Model(2, 1), arguments, train_dataset=rows(0.0), eval_dataset={name: rows(1.0)},
        callbacks=[HptCallback()],
    )
    trainer.train()
    trainer.evaluate()
    trainer.evaluate({name: rows(9.0)})
"""


def test_hugging_face_keeps_a_test_after_training_out_of_the_score(project):
    objective = [
        {"metric": f"eval_{name}_loss", "goal": "minimize"} for name in ("during", "after")
    ]
    project.study(AFTER_TRAINING, env=OFFLINE, objective=objective)
    assert "Warning" not in project.run().output
    assert project.trials()[0].values == (1, 1)
    assert reported(project, "eval_during_loss") == [(1, 1), (2, 1)]
    assert reported(project, "final/eval_during_loss") == [(1, 1), (2, 9)]
    assert reported(project, "final/eval_after_loss") == [(1, 9)]
