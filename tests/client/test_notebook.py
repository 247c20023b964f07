import re
import shutil

from tests.support import needs


def test_notebook_goes_from_a_study_to_a_dataframe_and_a_plot(here):
    shutil.copytree(needs.ROOT / "examples/notebook", here.folder, dirs_exist_ok=True)
    names = {}
    for cell in re.split(r"^# %%.*$", (here.folder / "tune.py").read_text(), flags=re.M):
        exec(cell, names)

    points, figure = names["points"], names["figure"]
    assert list(points["rank"]) == [1, 2, 3, 4, 5, 6] and (points["std"] > 0).all()
    assert points["mean"].iloc[0] == names["study"].best_value < 0.3  # Guessing scores 0.69.
    assert [len(line.x) for line in figure.data] == [20] * 12
    assert "val_loss" in (here.folder / "curves.html").read_text()
