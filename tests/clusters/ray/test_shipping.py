"""`hpt best -o`, from Ray's shared folder."""

import shutil


def test_best_checkpoint_is_copied_where_the_folder_is_mounted_and_else_named(project, study):
    study(
        "(hpt.trial().checkpoint_dir / 'model').write_text('w'); hpt.report_metric('score', 1)",
        parameters={"x": [1]},
    )
    project.run()
    project.hpt("best", "-o", "out")
    assert (project.folder / "out/checkpoints/model").read_text() == "w"
    folder = project.trials()[0].checkpoint_dir
    shutil.rmtree(folder)
    assert f"{folder} on Ray's nodes" in project.hpt("best", "-o", "half", expect=1).stderr
