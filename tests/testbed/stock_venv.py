"""Makes a venv like a stock PyTorch image's, from this Python's own torch and numpy.

Usage: python stock_venv.py FOLDER. It holds those two, what they require, and torchrun.
"""

import os
import shutil
import sys
import venv
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement


def with_requirements(names):
    found, todo = {}, [Requirement(name) for name in names]
    while todo:
        wanted = todo.pop()
        if (key := (wanted.name, frozenset(wanted.extras))) in found:
            continue
        found[key] = metadata.distribution(wanted.name)
        for each in map(Requirement, found[key].requires or []):
            extras = wanted.extras or [""]
            if not each.marker or any(each.marker.evaluate({"extra": e}) for e in extras):
                todo.append(each)
    return found.values()


def link(source, target):
    try:
        os.link(source, target)
    except OSError:  # Another file system.
        shutil.copy2(source, target)


def main(folder):
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/python*/site-packages")
    sources = {
        distribution.locate_file(top)
        for distribution in with_requirements(["torch", "numpy"])
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}
    }
    for source in sources:
        if source.is_dir():
            shutil.copytree(source, packages / source.name, copy_function=link)
        else:
            link(source, packages / source.name)
    torchrun = folder / "bin/torchrun"
    torchrun.write_text(f"#!{folder}/bin/python\nfrom torch.distributed.run import main\nmain()\n")
    torchrun.chmod(0o755)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
