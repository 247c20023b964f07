"""A short torch trial: 100 steps of Adam on a small network, and one report."""

import os
import sys
import tempfile

import torch


def train(lr: float, folder: str) -> float:
    inputs = torch.randn(256, 32)
    targets = inputs.sum(dim=1, keepdim=True).sin()
    model = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1))
    optimizer = torch.optim.Adam(model.parameters(), lr)
    for _ in range(100):
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    os.close(tempfile.mkstemp(".end", dir=folder)[0])
    return loss.item()


if __name__ == "__main__":
    import hpt

    hpt.report_metric("loss", train(float(sys.argv[1]) / 100, os.environ["HOME"]))
