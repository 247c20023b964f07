"""Trains a classifier on Fashion-MNIST with Ray Train, and reports each epoch to hpt."""

import argparse
import os
import tempfile

import ray.train
import ray.train.torch
import torch
from dataset import load_splits
from torch import nn

import hpt


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.001)
    parser.add_argument("--batch_size", type=int, default=128, help="over all workers")
    parser.add_argument("--epochs", type=int, default=9)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--gpu", action="store_true", help="give each worker a GPU")
    parser.add_argument(
        "--data", default=os.environ.get("FASHION_MNIST_DIR"), help="where the images are, or go"
    )
    return parser.parse_args()


def train_on_worker(config):
    context, device = ray.train.get_context(), ray.train.torch.get_device()
    rank, ranks, size = context.get_world_rank(), context.get_world_size(), config["batch_size"]
    (images, labels), (held_images, held_labels), _ = load_splits(config["data"], device)

    torch.manual_seed(0)
    network = nn.Sequential(nn.Flatten(), nn.Linear(28 * 28, 128), nn.ReLU(), nn.Linear(128, 10))
    model = ray.train.torch.prepare_model(network)
    optimizer = torch.optim.Adam(model.parameters(), config["lr"])

    for epoch in range(1, config["epochs"] + 1):
        # Every worker draws the same order, and takes its own part of each whole batch.
        order = torch.randperm(len(images), generator=torch.Generator().manual_seed(epoch))
        for batch in order[: len(order) // size * size].view(-1, size)[:, rank::ranks].to(device):
            loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

        with torch.no_grad():
            accuracy = (network(held_images).argmax(dim=1) == held_labels).float().mean()
        metrics = {"loss": loss.item(), "val_accuracy": accuracy.item()}
        ray.train.report(metrics)
        hpt.report_metrics(metrics, step=epoch)  # Rank 0's report counts.
        if hpt.should_stop():  # All workers leave together here.
            return

    if rank == 0 and (trial := hpt.trial()):
        torch.save(network.state_dict(), trial.checkpoint_dir / "model.pt")


def main():
    args, trial = parse_arguments(), hpt.trial()
    # On several nodes Ray Train needs a folder that all of them mount: set checkpoints.dir.
    storage = trial.checkpoint_dir if trial else tempfile.mkdtemp()
    ray.train.torch.TorchTrainer(
        train_on_worker,
        train_loop_config=vars(args),
        scaling_config=ray.train.ScalingConfig(num_workers=args.workers, use_gpu=args.gpu),
        run_config=ray.train.RunConfig(storage_path=str(storage)),
    ).fit()


if __name__ == "__main__":
    main()
