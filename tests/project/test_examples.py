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
