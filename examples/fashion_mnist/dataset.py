"""Reads Fashion-MNIST from a folder, and downloads it there through torchvision if it is not."""

import fcntl
import gzip
from pathlib import Path

import torch

DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
VALIDATION_IMAGES = 6000
MEAN, DEVIATION = 0.286, 0.353


def load_splits(folder, device):
    """Return (images, labels) for training, validation and test."""
    if folder is None:
        folder = DEBIAN_FOLDER if DEBIAN_FOLDER.exists() else Path(__file__).parent / "data"
    folder = Path(folder)
    if not any(folder.glob("train-images-idx3-ubyte*")):
        folder = download(folder)
    images, labels = read_split(folder, "train", device)
    training = images[:-VALIDATION_IMAGES], labels[:-VALIDATION_IMAGES]
    validation = images[-VALIDATION_IMAGES:], labels[-VALIDATION_IMAGES:]
    return training, validation, read_split(folder, "t10k", device)


def download(folder):
    """Return the folder that holds the four files."""
    raw = folder / "FashionMNIST" / "raw"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "download.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Trials start side by side.
        from torchvision.datasets import FashionMNIST

        FashionMNIST(folder, download=True)
    return raw


def read_split(folder, prefix, device):
    images = read_bytes(folder / f"{prefix}-images-idx3-ubyte", header=16).view(-1, 28, 28)
    labels = read_bytes(folder / f"{prefix}-labels-idx1-ubyte", header=8)
    return images.to(device).float().div_(255).sub_(MEAN).div_(DEVIATION), labels.to(device).long()


def read_bytes(path, header):
    data = path.read_bytes() if path.exists() else gzip.decompress(Path(f"{path}.gz").read_bytes())
    return torch.frombuffer(bytearray(data), dtype=torch.uint8, offset=header)
