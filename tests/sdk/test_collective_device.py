"""Which device should_stop() reduces on. tests/gpu has the same on a real card."""

from types import SimpleNamespace

import pytest

from hpt import _ranks


def stand_in_torch(reserved, current=0):
    """A stand-in for a torch with cards, of which each holds so many bytes."""
    cuda = SimpleNamespace(
        device_count=lambda: len(reserved), memory_reserved=lambda at=current: reserved[at]
    )
    return SimpleNamespace(cuda=cuda)


def stand_in_group(name, config=None, bound=None):
    group = SimpleNamespace(WORLD=SimpleNamespace(bound_device_id=bound))
    module = SimpleNamespace(get_backend=lambda: name, group=group)
    if config:
        module.get_backend_config = lambda: config
    return module


@pytest.mark.parametrize(
    ("group", "device"),
    [
        (("undefined", "cuda:nccl"), "cuda"),
        (("undefined", "cpu:gloo,cuda:nccl"), "cpu"),
        (("cuda:nccl,cpu:gloo", "cuda:nccl,cpu:gloo"), "cpu"),
        (("undefined", "xpu:xccl"), "xpu"),
        (("hccl", "npu:hccl"), "npu"),
        (("nccl", "cuda:nccl", "cuda:3"), "cuda:3"),
        (("nccl",), "cuda"),
        (("gloo",), "cpu"),
    ],
)
def test_device_is_one_that_the_group_supports(group, device):
    assert _ranks._device(stand_in_torch([0]), stand_in_group(*group)) == device


@pytest.mark.parametrize(
    ("reserved", "current", "device"),
    [([0, 9], 0, "cuda:1"), ([9, 9], 1, "cuda"), ([0, 0], 1, "cuda")],
)
def test_rank_that_never_set_its_card_uses_the_one_with_its_model(reserved, current, device):
    assert _ranks._device(stand_in_torch(reserved, current), stand_in_group("nccl")) == device
