"""Shared by the back ends that remove checkpoint folders by running a job."""

import logging
import re
from collections.abc import Sequence

from hpt_orchestrator.model.wording import listing

logger = logging.getLogger(__name__)

# A shell line is one argument, which Linux limits to 128 KiB.
_MOST_FOLDERS = 200


def batches(folders: Sequence[str], slug: str) -> list[list[str]]:
    """Return the folders, a job's worth at a time. Any that is not a trial's own is left out."""
    own = re.compile(rf"(/.*)?/{re.escape(slug)}/trial-\d+(-\d+)?", re.DOTALL)
    if others := [folder for folder in folders if not own.fullmatch(folder)]:
        warn(others, "Another back end wrote them")
    ours = [folder for folder in folders if folder not in others]
    return [ours[at : at + _MOST_FOLDERS] for at in range(0, len(ours), _MOST_FOLDERS)]


def warn(folders: Sequence[str], why: object) -> None:
    logger.warning("%s. Remove these checkpoints by hand: %s", why, listing(folders))
