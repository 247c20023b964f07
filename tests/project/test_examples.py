import pytest

from tests.support import needs

EXAMPLES = needs.ROOT / "examples"


def test_digits_learns_and_saves_its_model(project):
    short = [
        "--set",
        "parameters.epochs=3",
        "--set",
        "points=[{lr: 0.003, activation: relu, alpha: 0.0001, width: 128}]",
    ]
    project.hpt("run", EXAMPLES / "digits/study.yaml", "--trials", 1, *short)
    best = project.client.study("digits").best
    assert best.value > 0.9
    assert (project.folder / best.checkpoint_dir / "model.pickle").exists()


def test_boosting_resumes_a_paused_trial_with_the_losses_of_an_unbroken_one(project):
    # Trial 0 is paused at its first report, and goes on once trial 1 has done worse.
    point = "{learning_rate: %s, max_depth: 3, min_samples_leaf: 5, subsample: 0.8}"
    study = ("run", EXAMPLES / "boosting/study.yaml", "--set", "parameters.rounds=40")
    pause = "pruner={name: asha, pause: true, min_step: 5, max_step: 40}"
    both = ("--trials", 2, "--set", f"points=[{point % 0.3}, {point % 0.01}]")
    assert "Warning" not in project.hpt(*study, *both, "--parallel", 1, "--set", pause).output
    alone = ("--trials", 1, "--set", f"points=[{point % 0.3}]")
    project.hpt(*study, *alone, "--name", "whole", "--set", "pruner=none")

    resumed = [m for m in project.metrics("boosting") if m.trial == 0]
    assert [m.step for m in resumed] == list(range(5, 41, 5))
    assert resumed[-1].attempt > 1
    assert [m.value for m in resumed] == pytest.approx([m.value for m in project.metrics("whole")])
    best = project.client.study("boosting").best
    assert best.value < 0.3
    assert (project.folder / best.checkpoint_dir / "model.pickle").exists()


def test_fashion_mnist_learns_with_two_ranks(project):
    project.hpt(
        "run",
        EXAMPLES / "fashion_mnist/study.yaml",
        *("--trials", 1, "--set", "parameters.epochs=1"),
        *("--set", "points=[{lr: 0.002, optimizer: adam, batch_size: 256}]"),
        *("--set", "command=torchrun --nproc_per_node=2 train.py {{args}}"),
        env={"FASHION_MNIST_DIR": str(needs.fashion_mnist())},
    )
    best = project.client.study("fashion").best
    assert best.metrics["test_accuracy"] > 0.8
    assert (project.folder / best.checkpoint_dir / "model.pt").exists()
