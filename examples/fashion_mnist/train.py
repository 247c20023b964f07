"""Trains a classifier on Fashion-MNIST: on CUDA if there is one, and with DDP under torchrun."""

import argparse
import os

import torch
import torch.distributed as dist
from dataset import load_splits
from torch import nn

import hpt


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.001)
    parser.add_argument("--batch_size", type=int, default=128, help="over all ranks")
    parser.add_argument("--optimizer", choices=["sgd", "adam", "rmsprop"], default="adam")
    parser.add_argument("--epochs", type=int, default=9)
    parser.add_argument(
        "--data", default=os.environ.get("FASHION_MNIST_DIR"), help="where the images are, or go"
    )
    return parser.parse_args()


def join_ranks():
    """Return this process's device, rank and the number of ranks."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return device, 0, 1
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return device, dist.get_rank(), dist.get_world_size()


def build_optimizer(name, parameters, lr):
    if name == "sgd":
        return torch.optim.SGD(parameters, lr, momentum=0.9)
    return {"adam": torch.optim.Adam, "rmsprop": torch.optim.RMSprop}[name](parameters, lr)


@torch.no_grad()
def accuracy(network, images, labels):
    return (network(images).argmax(dim=1) == labels).float().mean()


def save(path, epoch, parts):
    """A job may be killed at any moment, so the file is replaced whole."""
    torch.save((epoch, [part.state_dict() for part in parts]), f"{path}.new")
    os.replace(f"{path}.new", path)


def restore(path, parts):
    """Return how many epochs a paused or preempted trial has behind it."""
    epoch, states = torch.load(path, map_location="cpu")
    for part, state in zip(parts, states, strict=True):
        part.load_state_dict(state)
    return epoch


def main():
    args = parse_arguments()
    device, rank, ranks = join_ranks()
    if ranks > 1:
        print(f"rank {rank} of {ranks} on {device}")
    (images, labels), validation, test = load_splits(args.data, device)

    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Flatten(),
        nn.Linear(28 * 28, 256),
        nn.ReLU(),
        nn.Linear(256, 128),
        nn.ReLU(),
        nn.Linear(128, 10),
    ).to(device)
    model = nn.parallel.DistributedDataParallel(network) if ranks > 1 else network
    optimizer = build_optimizer(args.optimizer, model.parameters(), args.lr)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.epochs)

    trial, parts = hpt.trial(), (network, optimizer, schedule)
    checkpoint = trial and trial.checkpoint_dir / "checkpoint.pt"
    done = restore(checkpoint, parts) if checkpoint and checkpoint.exists() else 0

    for epoch in range(done + 1, args.epochs + 1):
        # Every rank draws the same order, and takes its own part of each whole batch.
        order = torch.randperm(len(images), generator=torch.Generator().manual_seed(epoch))
        batches = order[: len(order) // args.batch_size * args.batch_size].view(-1, args.batch_size)
        total = torch.zeros((), device=device)
        for batch in batches[:, rank::ranks].to(device):
            loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
        schedule.step()

        metrics = {"loss": total / len(batches), "val_accuracy": accuracy(network, *validation)}
        if rank == 0:
            print(f"epoch {epoch}:", ", ".join(f"{k} {v:.4f}" for k, v in metrics.items()))
            if checkpoint and epoch < args.epochs:
                save(checkpoint, epoch, parts)  # Before the report, which may not return.
        hpt.report_metrics(metrics, step=epoch)  # Alone, a pruned or paused script ends here.
        if hpt.should_stop():  # Under DDP, all ranks leave together here.
            break
    else:
        if rank == 0:
            # The search never sees this: it chooses by val_accuracy.
            test_accuracy = accuracy(network, *test)
            print(f"test_accuracy {test_accuracy:.4f}")
            hpt.report_metric("test_accuracy", test_accuracy, step=args.epochs)
            if trial:
                torch.save(network.state_dict(), trial.checkpoint_dir / "model.pt")

    if ranks > 1:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
