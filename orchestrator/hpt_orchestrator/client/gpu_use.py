"""What trials used of their GPUs, in words."""

from hpt_orchestrator.client.views import GpuUseView
from hpt_orchestrator.model.wording import size


def memory(use: GpuUseView | None, with_card: bool = True) -> str:
    if use is None or use.peak_memory_bytes is None:
        return ""
    card = f" of {size(use.card_memory_bytes)}" if with_card and use.card_memory_bytes else ""
    return f"{'at least ' * use.partial}{size(use.peak_memory_bytes)}{card}"


def utilization(use: GpuUseView | None) -> str:
    return "" if use is None or use.utilization is None else f"{use.utilization:.0f}%"
