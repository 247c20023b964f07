"""A stand-in for NVIDIA's driver, which the real nvidia-ml-py loads. CI has no GPU."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support import needs

GIB = 1 << 30
# For a script: `take` has the driver list the calling process with that much memory.
TAKE = """
def take(gibibytes, uuid="GPU-a"):
    with open(os.path.join(os.environ["STAND_IN_DRIVER"], "held"), "a") as held:
        held.write(f"{uuid} {os.getpid()} {int(gibibytes * 2**30)}\\n")
"""


@dataclass(frozen=True)
class Gpu:
    uuid: str
    model: str = "Stand-in"
    parent: int = -1
    """For a MIG slice, its GPU's place in the list."""
    percent: int = 0
    """-1 where the driver would not say."""
    total: int = 16 * GIB
    """0 for a card that has fallen off the bus."""
    used: int = 0


def build(folder):
    source, library = Path(__file__).with_suffix(".c"), folder / "libnvidia-ml.so.1"
    subprocess.run([needs.program("cc"), "-shared", "-fPIC", "-o", library, source], check=True)
    return folder


def install(project, built, cards):
    """Without cards, the library is there but its kernel module is not."""
    folder = project.folder / "driver"
    folder.mkdir()
    if cards:
        lines = (" ".join(map(str, vars(card).values())) + "\n" for card in cards)
        (folder / "cards").write_text("".join(lines))
    path = [str(built), *filter(None, [project.env.get("LD_LIBRARY_PATH")])]
    project.env |= {"LD_LIBRARY_PATH": ":".join(path), "STAND_IN_DRIVER": str(folder)}
