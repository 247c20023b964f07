import pytest

from hpt_orchestrator.client.warm_start.sources import MOST_FILE_BYTES
from hpt_orchestrator.model.priors import MOST_PRIORS
from hpt_orchestrator.model.space import identity
from tests.support.warm_starts import ACCURACY, SPACE, read, refusal, report, rows

CLEAN = "lr,batch_size,act,val_acc\n0.001,64,relu,0.91\n0.05,1024,gélu,0.855\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
ROWS = [
    ({"lr": 0.001, "batch_size": 64, "act": "relu"}, 0.91),
    ({"lr": 0.05, "batch_size": 1024, "act": "gélu"}, 0.855),
]
WIDE = {"x": {"min": 0.0, "max": 5000.0}}


@pytest.fixture
def csv(tmp_path):
    def write(content):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "r.csv").write_bytes(data)
        return tmp_path, "r.csv"

    return write


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": f"sep=;\n{GERMAN}",
    "titles": f"Sweep of lr, act, and so on\n,,,\nlr\n{CLEAN}",
    "title with commas over semicolons": f"Results, March, all, of, them;;;\n{GERMAN}",
    "letter case": CLEAN.upper().replace("BATCH_SIZE", "Batch Size"),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": GERMAN.encode("cp1252"),
    "empty rows and columns": "".join(f",{line},\n,,,,,\n\n" for line in CLEAN.splitlines()),
    "padding": CLEAN.replace(",", " , ").replace("relu ", '"relu" '),
    "no last newline": CLEAN.strip(),
    "percent": GERMAN.replace("0,91", "91\xa0%").replace("0,855", "85,5 %"),
    "thousands": CLEAN.replace("1024", '"1,024"'),
    "German thousands": GERMAN.replace("1024", "1.024").replace("0,001", "1,00E-03"),
    "French thousands": GERMAN.replace("1024", "1\u202f024"),
    "quoted decimal commas": CLEAN.replace("0.91", '"0,91"').replace("0.855", '"0,855"'),
    "floats for ints": CLEAN.replace("64", "64.0"),
    "full-width digits": CLEAN.replace("64", "\uff16\uff14"),
    "joined files": CLEAN.replace("0.05", "lr,batch_size,act,val_acc\n0.05"),
    "summary": "run,lr,batch_size,act,val_acc\na,0.001,64,relu,.91\nb,5e-2,1024,gélu,.855\n"
    "Average,0.0255,544,,0.8825\n",
    "Optuna's two rows of header": ",number,value,params,params,params,user_attrs,state\n"
    ",,,act,batch_size,lr,val_acc,\n0,0,0.91,relu,64,0.001,0.91,COMPLETE\n"
    "1,1,,relu,32,0.1,0.1,FAIL\n2,2,0.855,gélu,1024,0.05,0.855,COMPLETE\n",
    "W&B": '"Name","State","Notes","Runtime","act","batch_size","lr","_step","val/acc"\n'
    '"a-1","finished","two\nlines","31","relu","64","0.001","9","0.91"\n'
    '"a-2","crashed","-","2","relu","32","0.1","1","0.1"\n'
    '"a-3","finished","-","30","gélu","1024","0.05","9","0.855"\n',
}


@pytest.mark.parametrize("way", SAVED)
def test_file_reads_as_the_clean_one_however_it_was_saved(csv, way):
    assert identity(rows(read(*csv(SAVED[way])))) == identity(ROWS)


@pytest.mark.parametrize(
    ("content", "x", "said"),
    [
        ('x,val_acc\n"1,000",0.5\n', 1000, "1,000 (row 2) are read as 1000."),
        ("x;val_acc\n1,000;0,5\n", 1, "1,000 (row 2) are read as 1.0."),
        ("x;val_acc\n1.250;0,5\n", 1250, "1.250 (row 2) are read as 1250."),
        ("x;val_acc\n1.250;0.5\n", 1.25, ""),
        ("x;val_acc\n1.250;0,5\n0.5;0,5\n", 1.25, ""),
        ("x,val_acc\n1.250,1\n", 1.25, ""),
        ("x,val_acc\n7%,1\n", 0.07, "7% (row 2) are read as 0.07."),
    ],
)
def test_other_cells_decide_a_doubtful_number_and_the_report_says_how(csv, content, x, said):
    study = read(*csv(content), parameters=WIDE)
    assert study.priors[0].params == {"x": x}
    assert said in report(study) if said else "read as" not in report(study)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('lr,val_acc\n1e-3,"1,000"\n', "row 2: val_acc is 1,000, which may mean 1000 or 1."),
        ("lr;val_acc\n1e-3;1.250\n", "Write it as 1250 or as 1.2500."),
        ("lr;val_acc\n0,1;1,250\n0.1;1\n", "val_acc is 1,250, which may mean"),
        ("batch_size;val_acc\n1,024;0,5\n", "batch_size is 1,024, which may mean 1024"),
        ("lr,val_acc\n0.1,91%\n0.2,92\n", "is 91%, but another row has 92, with no %"),
        ("lr,val_acc\n0,01,0,9\n", "more cells than the header, as with a decimal comma"),
        ('lr,val_acc\n0.1,0.9\n\n0.2,"0.8\n0.3,0.7\n', "row 4 opens a quote"),
        ('lr,"val_acc\n0.1,0.9\n', "row 1 opens a quote"),
        ("a,b,val_acc\n1,2,3\n", "no column is called lr, batch_size or act. Its header has a, b"),
        ("0.1,64,relu,0.9\n", "Give it a header"),
        ("lr,loss,f1\n0.1,1,2\n", "Its other columns are loss and f1. Call the score's column"),
        ("lr,value,score\n0.1,1,2\n", "value and score could each be val_acc"),
        ("lr,val_accum,score\n0.1,1,2\n", "val_accum and score could each be val_acc"),
        ("lr,val_acc,val_acc\n0.1,1,2\n", "val_acc and val_acc could each be val_acc"),
        ("lr,lr,val_acc\n0.1,0.2,2\n", "lr and lr could each be lr"),
        ("number,value_loss,params_lr\n0,1,0.1\n", "no column is called val_acc"),
        ("lr,state,val_acc\n0.1,FAIL,1\n0.1,,nan\n", "state is fail (row 2); no finite score"),
        ("lr,val_acc\n", "has a header, but no rows"),
        ("\n", "is empty"),
        (b"PK\x03\x04...", "is a workbook or an archive. Save its table as CSV"),
        ('{"trials": []}', "is JSON"),
        (b"lr,val_acc\n0.1,\x00\x01\n", "is not a text file"),
    ],
)
def test_file_that_cannot_be_trusted_is_refused_with_the_cause(csv, content, said):
    message = refusal(*csv(content))
    assert message.startswith("warm_start: r.csv: ") and said in message


@pytest.mark.parametrize(
    ("domain", "cell", "value"),
    [
        ([16, 64], "64.0", 64),
        ([0.001, 0.01], "1E-03", 0.001),
        ([0.5, 1], "1", 1.0),
        ([1 / 3, 0.5], "0.333333333333333", 1 / 3),
        ([True, False], "TRUE", True),
        ([True, False], "FALSCH", False),
        ([True, False], "0", False),
        ([True, 1, "1x"], "1", 1),
        (["yes", "no"], "No", "no"),
        ([None, "l2"], "None", None),
        ([None, "l2"], "", None),
        ([None, "none"], "none", "none"),
        (["a", "A"], "A", "A"),
        (["0.10", "0.25"], "0.1", "0.10"),
        (["=x", "-y"], "'-y", "-y"),
        ([[64, 64], [32]], '"[64,64]"', [64, 64]),
        ([[64, 64], [32]], '"(32,)"', [32]),
        ([{"a": True}, {"a": None}], "{'a': None}", {"a": None}),
        ({"min": 0.1, "max": 0.5, "step": 0.1}, "0.30000000000000004", 0.3),
        ({"min": 0.0, "max": 2.0}, "1", 1.0),
        ({"min": -1.0, "max": 2.0}, "\u22120.5", -0.5),
        ({"min": 1, "max": 8}, "64.0", 64),
    ],
)
def test_value_gets_the_type_of_its_parameter(csv, domain, cell, value):
    domain = {"choices": domain} if isinstance(domain, list) else domain
    study = read(*csv(f"x,val_acc\n{cell},0.5\n"), parameters={"x": domain})
    assert identity(study.priors[0].params) == identity({"x": value})


def test_report_accounts_for_every_row_and_parameter(csv):
    lines = [
        "Last week",
        "Status,LR,bs,act,Val Accuracy,excluded",
        "done,0.01,64,relu,0.9,False",
        "done,0.5,64,relu,0.1,",
        "done,,64,relu,0.8,",
        "done,0.01,64,swish,0.8,",
        "pruned,0.01,64,relu,0.3,",
        *["failed,0.01,64,relu,,"] * 3,
        "done,0.01,64,relu,0.99,True",
        "done,0.01,64,relu,inf,",
        "done,fast,64,relu,0.9,",
        "done,,64,swish,0.9,",
    ]
    study = read(*csv("\n".join(lines)))
    assert study.notes[0].splitlines() == [
        "Warm start from r.csv: 5 of 12 rows.",
        "  Parameters: lr from LR and act.",
        "  Score: val_acc from Val Accuracy, to maximize.",
        "  Kept as partly trained: pruned (row 7).",
        "  Kept, though outside the space in lr (row 4); act (row 6).",
        "  Kept, though with no value for lr (row 5).",
        "  Left out: Status is failed (rows 8-10); excluded (row 11); no finite score (row 12).",
    ]
    assert [warning.removeprefix("warm_start: r.csv: ") for warning in study.warnings] == [
        "Val Accuracy is taken for val_acc. Check that.",
        "no column gives batch_size, so its rows teach only the others. "
        "If bs is batch_size, rename it.",
        "left out: LR is not a number (row 13); "
        "no value that a searched parameter can take (row 14).",
    ]
    assert [prior.trained for prior in study.priors] == [1, 1, 1, 1, 0.5]


def test_rows_get_constants_and_lose_inactive_parameters(csv):
    space = {
        "opt": ["sgd", "adam"],
        "momentum": {"min": 0.0, "max": 1.0, "when": {"opt": "sgd"}},
        "epochs": 10,
    }
    study = read(*csv("opt,momentum,val_acc\nsgd,0.9,1\nadam,0.9,2\n"), parameters=space)
    assert rows(study) == [
        ({"opt": "sgd", "momentum": 0.9, "epochs": 10}, 1),
        ({"opt": "adam", "epochs": 10}, 2),
    ]


def test_names_that_look_like_an_exports_own_keep_their_meaning(csv):
    space = {name: {"min": 0, "max": 9} for name in ("c", "C", "state", "params_count")}
    content = "C,c,state,params_count,value_loss,loss\n1,2,3,4,5,6\n"
    study = read(*csv(content), parameters=space, objective={"metric": "loss", "goal": "minimize"})
    assert rows(study) == [({"C": 1, "c": 2, "state": 3, "params_count": 4}, 6)]
    content = "number,value,params_c\n7,0.5,1\n"
    assert rows(read(*csv(content), parameters={"c": [1, 2], "number": [7, 8]})) == [
        ({"c": 1}, 0.5)
    ]


def test_each_source_has_its_number_and_each_objective_its_score(csv, tmp_path):
    (tmp_path / "other.tsv").write_text("ms\tlr\tval_acc\n7\t0.1\t0.5\n")
    csv("number,values_0,values_1,params_lr\n0,0.9,12,0.01\n")
    goals = [ACCURACY, {"metric": "ms", "goal": "minimize"}]
    study = read(tmp_path, ["r.csv", "other.tsv"], objective=goals)
    assert [(one.source, one.values) for one in study.priors] == [(0, (0.9, 12)), (1, (0.5, 7))]
    assert "values_0 and values_1 could each be val_acc" in refusal(tmp_path, "r.csv")


def test_limits_are_kept_and_stated(csv, tmp_path):
    full = "lr,val_acc\n" + "0.01,0.5\n" * MOST_PRIORS
    assert len(read(*csv(full)).priors) == MOST_PRIORS
    (tmp_path / "more.csv").write_text(CLEAN)
    assert "5,000 usable rows together" in refusal(tmp_path, ["r.csv", "more.csv"])
    assert "has over 5,000 rows, the limit" in refusal(*csv(full + "0.01,0.5\n"))
    assert "line 2 has over 1,048,576 characters" in refusal(*csv("lr,val_acc\n" + "," * 2**21))
    wordy = "lr,act,val_acc\n" + f"0.01,{'a' * 100_000},0.5\n" * 40
    assert "over 3 MiB as JSON" in refusal(*csv(wordy))
    with (tmp_path / "r.csv").open("wb") as sparse:
        sparse.truncate(MOST_FILE_BYTES << 10)
    assert "is larger than 32 MiB" in refusal(tmp_path, "r.csv")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"sampler": "random"}, "the random sampler does not learn"),
        ({"parameters": {"act": SPACE["act"]}, "trials": None}, "All 2 points will run"),
        ({"parameters": {}, "points": [{"lr": 0.1}]}, "no parameter is searched"),
    ],
)
def test_study_that_cannot_learn_is_told_so(csv, keys, said):
    (warning,) = read(*csv(CLEAN), **keys).warnings
    assert said in warning and "nothing" in warning
