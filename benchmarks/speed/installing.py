"""Gives each peer a virtual environment of its own, so that none slows another's imports."""

import subprocess
import sys
import venv
from pathlib import Path

# Each inner list is one call of `pip install`.
INSTALLS = {
    "hypertune": [["cloudml-hypertune==0.1.0.dev6"]],
    "optuna": [["optuna==5.1.0"]],
    "ray": [["ray[tune]==2.60.1"]],
    "ray_reuse": [["ray[tune]==2.60.1", "torch==2.13.0"]],
    # All that it asks for but xgboost, which is 645 MB and serves samplers that are not used here.
    "syne": [
        ["dill", "numpy<3", "pandas", "psutil", "scikit-learn", "sortedcontainers", "statsmodels"],
        ["tqdm", "typing_extensions"],
        ["--no-deps", "syne-tune==0.16.0"],
    ],
}


def python_of(peers: Path, peer: str) -> Path:
    return peers / peer / "bin" / "python"


def install(peers: Path, peer: str) -> None:
    stamp, wanted = peers / peer / "installed", repr((sys.version, INSTALLS[peer]))
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing {peer} in {peers / peer}", file=sys.stderr)
    venv.create(peers / peer, with_pip=True, symlinks=True)
    for arguments in INSTALLS[peer]:
        pip = [python_of(peers, peer), "-m", "pip", "--disable-pip-version-check"]
        subprocess.run([*pip, "install", "--quiet", *arguments], stdout=sys.stderr, check=True)
    stamp.write_text(wanted)
