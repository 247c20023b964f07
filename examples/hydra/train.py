"""Fits a noisy curve with one hidden layer. It is an ordinary Hydra app, and never imports hpt."""

import logging

import hydra
import numpy as np
from omegaconf import DictConfig

log = logging.getLogger(__name__)

# Each function, and its slope in terms of its own output.
ACTIVATIONS = {
    "relu": (lambda x: np.maximum(x, 0), lambda y: y > 0),
    "tanh": (np.tanh, lambda y: 1 - y**2),
}


def curve(size: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    x = random.uniform(-2, 2, (size, 1))
    return x, np.sin(3 * x) + random.normal(0, 0.1, x.shape)


@hydra.main(version_base="1.3", config_path="conf", config_name="config")
def main(cfg: DictConfig) -> float:
    data = np.random.default_rng(0)
    (x, y), (test_x, test_y) = curve(256, data), curve(1024, data)
    activate, slope = ACTIVATIONS[cfg.activation]
    random = np.random.default_rng(cfg.seed)
    w1, b1 = random.normal(0, 1, (1, cfg.width)), random.normal(0, 1, cfg.width)
    w2, b2 = random.normal(0, 1 / cfg.width, (cfg.width, 1)), np.zeros(1)
    weights = [w1, b1, w2, b2]
    velocities = [np.zeros_like(weight) for weight in weights]

    for _ in range(cfg.steps):
        hidden = activate(x @ w1 + b1)
        error = 2 * (hidden @ w2 + b2 - y) / len(x)
        back = error @ w2.T * slope(hidden)
        gradients = [x.T @ back, back.sum(0), hidden.T @ error, error.sum(0)]
        for weight, velocity, gradient in zip(weights, velocities, gradients, strict=True):
            velocity[:] = 0.9 * velocity + gradient
            weight -= cfg.lr * velocity

    mse = float(np.mean((activate(test_x @ w1 + b1) @ w2 + b2 - test_y) ** 2))
    log.info("Test error with %s and seed %d: %.4f", cfg.activation, cfg.seed, mse)
    return mse


if __name__ == "__main__":
    main()
