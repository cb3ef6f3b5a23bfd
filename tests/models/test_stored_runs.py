"""Your runs: what outdates them, where they came from, and replacing or removing them safely."""

import contextlib
import hashlib
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Selection, timing
from aesbench.cli import app
from aesbench.models.registry import unload_plugin
from aesbench.models.variant import Variant
from aesbench.results.experiment import Experiment
from aesbench.results.store import Store
from aesbench.runs.job import Job
from aesbench.text import analysis

DEMO, FIRST = Selection("demo"), Selection("demo", targets=("1",))


def run(model="mine", selection=FIRST, **options):
    return aesbench.run(model, selection, seeds=[12], jobs=0, progress=False, **options)


def command(text, **options):
    return CliRunner().invoke(app, shlex.split(text), **options)


def test_comments_docstrings_and_formatting_outdate_nothing(source, load):
    load(source())
    run()
    load('"""Mine."""\n' + source().replace("axis=0)", "\n    axis = 0,\n)  # Of each trait."))
    assert run().new == 0
    load(source().replace("/ 100", "/ 101"))
    assert run().new == 1


def test_a_single_files_runs_from_the_first_release_stay_current(source, load):
    path = load(source())
    code = "1+" + hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    experiment = Experiment(Variant.parse("mine"), aesbench.load_corpus("demo"), FIRST, stored_code=code)
    Store.local().add(*Job(experiment, next(iter(experiment.targets)), 12).execute()[0])
    outcome = aesbench.run("mine", FIRST, seeds=[12, 22], jobs=1)
    assert outcome.new == 1 and aesbench.compare("mine", FIRST).rows[0].seeds == {"1": 2}


def test_an_earlier_result_is_recovered_from_its_source_and_removed_after_asking(source, load, tmp_path):
    path = load(source())
    git = ["git", "-C", tmp_path, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", path], ["commit", "-m", "First"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    (old,) = run(tag="first try").records
    assert old.commit == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    load(source().replace("/ 100", "/ 101"))
    assert run().records[0].commit == f"{old.commit}-dirty"

    assert aesbench.list_runs(outdated=True).to_pandas().tags.tolist() == ["first try"]
    assert old.commit in command(f"runs show {old.experiment[:6]}").stdout
    (stored,) = aesbench.list_runs(f"mine@{old.experiment[:6]}").rows
    load(zipfile.ZipFile(stored.source).read("mine.py").decode())
    assert run().records == [old]

    assert (
        command("runs remove --outdated", input="n\n").exit_code and len(aesbench.list_runs("mine").rows) == 2
    )
    assert "Removed 1" in command("runs remove --outdated", input="y\n").stdout
    assert list(Store.local().records()) == [old] and len(list(Store.local().folder.rglob("*.zip"))) == 1
    assert isinstance(command("runs remove --yes").exception, AesbenchError)


def test_a_sweep_can_choose_on_left_out_source_prompts(source, load):
    body = """
    def __init__(self, config): self.memorises = config.memorises
    def fit(self, task, context):
        super().fit(task, context)
        self.known = dict(zip(task.source.texts, np.nan_to_num(task.source.scores)))
    def predict(self, essays):
        if not self.memorises:
            return self.means + 30 * (self.lengths(essays) - 0.06)
        return np.array([self.known.get(text, self.means) for text in essays.texts])
    """
    config = (
        "import dataclasses\nConfig = dataclasses.make_dataclass('C', [('memorises', int, 0)], frozen=True)\n"
    )
    load(config + source(body, spec="Model, config=Config()"))
    on_dev = run(sweep={"memorises": [0, 1]})
    assert on_dev.chosen[0].chosen == {"1": "mine[memorises=1]"} and "Dev score" in str(on_dev)
    on_prompts = run(sweep={"memorises": [0, 1]}, choose_on="prompts")
    assert on_prompts.chosen[0].chosen == {"1": "mine"} and "Left-out QWK" in str(on_prompts)
    assert aesbench.compare("mine[memorises=**]", FIRST).rows[0].chosen == {"1": "mine"}
    assert [each.finished for each in on_prompts.records] == [each.finished for each in on_dev.records]


def test_a_copy_of_a_runs_file_is_counted_once():
    (record,) = run("length").records
    path = Store.local().path("demo", "length", record.key)
    shutil.copy(path, path.with_name(f"{record.key} (1).jsonl.gz"))
    assert aesbench.compare("length", FIRST).rows[0].seeds == {"1": 1}


@pytest.mark.parametrize("stop_at", range(1, 11))
def test_a_stopped_replacement_leaves_the_old_row_or_the_new(stop_at, monkeypatch):
    corpus = aesbench.load_corpus("demo").to_pandas()
    old = corpus[["essay_id", "overall"]]
    new = old.assign(overall=corpus.groupby("prompt").overall.transform("min"))
    aesbench.evaluate(old, "theirs", DEMO)
    calls, replace = [], Path.replace

    def stopping(path, target):
        calls.append(path)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stopping)
        with pytest.raises(KeyboardInterrupt) if stop_at < 10 else contextlib.nullcontext():
            aesbench.evaluate(new, "theirs", DEMO, replace=True)
    kappas = [record.cells["overall"].metrics["qwk"] for record in Store.local().records()]
    assert kappas == pytest.approx([1] * 4 if stop_at < 6 else [0] * 4)
    assert not [path for path in Store.local().folder.glob(".*") if path.is_dir()]


def test_an_outside_row_claims_only_its_track():
    aesbench.evaluate(aesbench.load_corpus("demo").to_pandas()[["essay_id", "overall"]], "theirs", DEMO)
    result = aesbench.compare("theirs", DEMO)
    assert result.rows[0].target_access == "undeclared" and "chosen on" not in str(result)


def test_one_off_work_is_not_in_a_runs_time(source, load, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(timing, "_own_time", lambda: now[0])

    def slow(texts, **settings):
        now[0] += 20
        return analyse_new(texts, **settings)

    analyse_new = analysis._analyse_new
    monkeypatch.setattr(analysis, "_analyse_new", slow)
    body = "def fit(self, task, context): super().fit(task, context); analyse([str(id(self)) + __file__])"
    load("from aesbench.text import analyse\n" + source(body))
    assert run().records[0].seconds == 0 and now == [20]


def test_publishing_names_runs_of_a_plugins_older_source(source, load, tmp_path, caplog):
    path = load(source())
    run(selection=DEMO), run("length", DEMO), run("constant", DEMO)
    load(source().replace("/ 100", "/ 101"))
    assert {run.model for run in aesbench.publish(DEMO, models=["length"], folder=tmp_path / "a")} == {
        "length"
    }
    assert "mine" not in {run.model for run in aesbench.publish(DEMO, folder=tmp_path / "a")}
    assert "have changed: mine" in caplog.text
    unload_plugin(path)
    aesbench.publish(DEMO, folder=tmp_path / "a")
    assert "mine may come from an older source" in caplog.text


def test_a_suggested_command_keeps_plugins_folders_and_settings(source, tmp_path):
    config = "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass Config: a: int = 0; b: int = 0\n"
    (tmp_path / "my model.py").write_text(config + source(spec="Model, config=Config(), deterministic=True"))
    options = [
        "--dataset",
        "demo",
        "--targets",
        "1",
        "--plugin",
        tmp_path / "my model.py",
        "--results",
        tmp_path / "r",
    ]

    def aesbench_command(*words):
        return subprocess.run([sys.executable, "-m", "aesbench", *words], capture_output=True, text=True)

    error = aesbench_command("compare", "mine[a=1,b=*]", *options).stderr
    suggested = shlex.split(re.search("--sweep b=A,B with your values: aesbench (.*)", error)[1])
    assert aesbench_command(*suggested, "--sweep", "b=1,2", "--jobs", "0").returncode == 0
    assert "mine[a=1,b=*]" in aesbench_command("compare", "mine[a=1,b=*]", *options).stdout


def test_tables_are_utf8_whatever_the_locale(monkeypatch):
    aesbench.evaluate(aesbench.load_corpus("demo").to_pandas()[["essay_id", "overall"]], "model-β", DEMO)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    output = subprocess.check_output([sys.executable, "-m", "aesbench", "leaderboard", "--dataset", "demo"])
    assert "model-β" in output.decode()
