import pytest

from hpt_orchestrator.model.errors import InputError

STUDY = "command: echo {{x}}\nparameters: {x: [%s, b]}\n"


@pytest.mark.parametrize("word", ["a", "données", "aβ→", "学習率", "a\u200b😀", "█▓▒░" * 30])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_unicode_is_read_as_typed_with_no_note(check, encoding, word):
    study = check((STUDY % word).encode(encoding))
    assert (study.space.parameters[0].domain.values, study.notes) == ((word, "b"), ())


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_windows_file_is_read_as_typed_with_a_note(check, end):
    study = check((STUDY % "données€").encode("cp1252") + end)
    assert study.space.parameters[0].domain.values[0] == "données€"
    assert "sweep.yaml: is not valid UTF-8, so it was read as Windows-1252" in study.notes[0]


@pytest.mark.parametrize("end", [b"", b"\n"])
@pytest.mark.parametrize(
    ("comment", "encoding"),
    [("批大小", "gbk"), ("学习率搜索", "gbk"), ("학습률", "euc_kr"), ("подбор шага", "cp1251")],
)
def test_comment_in_a_legacy_encoding_leaves_the_values_alone(check, comment, encoding, end):
    study = check((f"# {comment}\n" + STUDY % "a").encode(encoding) + end)
    assert study.space.parameters[0].domain.values == ("a", "b")
    assert "Windows-1252" in study.notes[0]


def test_one_stray_byte_gets_the_note_too(check):
    assert "Windows-1252" in check(b"# caf\xe9\n" + (STUDY % "données").encode()).notes[0]


def test_file_that_is_no_text_is_refused(check):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        check(b"\x81\x8d\xff" * 11)


def test_files_that_a_study_names_get_the_note_too(check, tmp_path):
    (tmp_path / "pip.txt").write_bytes(b"# caf\xe9\ntorch\n")
    job = b"kind: Job\nspec: {template: {spec: {containers: [{name: a, image: a}]}}} # caf\xe9"
    (tmp_path / "job.yaml").write_bytes(job)
    named = "ray: {runtime_env: {pip: pip.txt}}\nkubernetes: {template: job.yaml}"
    notes = check(STUDY % "a" + named).notes
    assert [sum(name in note for note in notes) for name in ("pip.txt", "job.yaml")] == [1, 1]


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_empty_file_is_told_so(check, data):
    with pytest.raises(InputError, match="empty"):
        check(data)
