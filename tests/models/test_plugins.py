import os
import py_compile
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Selection
from aesbench.cli import app
from aesbench.models.registry import unload_plugin
from aesbench.results.identity import code_of
from aesbench.results.store import Store

FROM_HELPER = """
def predict(self, essays):
    from {} import LEVEL
    return np.full((len(essays), len(self.means)), LEVEL)
"""


def names():
    return [spec.name for spec in aesbench.list_models()]


def predicted_level(jobs):
    (record,) = aesbench.run("mine", Selection("demo", targets=("1",)), seeds=[12], jobs=jobs).records
    scale = aesbench.load_corpus("demo").prompts["1"].scales["overall"]
    return scale.normalise(Store.local().predictions(record).scores["overall"][0])


@pytest.mark.parametrize("jobs", [0, 1])
@pytest.mark.parametrize("form", ["file", "checkout", "package"])
def test_an_edit_that_the_bytecode_cache_would_miss_is_run(form, jobs, tmp_path, source, load, install):
    if form != "package":
        helper = tmp_path / ("lab" if form == "checkout" else "") / "my_helper.py"
        helper.parent.mkdir(exist_ok=True)
        sys.path.append(str(tmp_path / "lab"))
        helper.write_text("LEVEL = 0.2")
        load(source(FROM_HELPER.format("my_helper")))
    else:
        files = {
            "mine/__init__.py": source(FROM_HELPER.format(".deep.level")),
            "mine/deep/level.py": "LEVEL = 0.2",
        }
        helper = install("mine", files) / "mine/deep/level.py"
    py_compile.compile(helper)
    assert predicted_level(0) == pytest.approx(0.2)
    before = helper.stat()
    helper.write_text("LEVEL = 0.8")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert predicted_level(jobs) == pytest.approx(0.8)


def test_the_code_is_the_same_under_another_path_and_beside_other_files(tmp_path, source, load):
    path = load(source())
    code = code_of("mine")
    unload_plugin(path)
    (tmp_path / "unrelated.py").write_text("import this")
    load(source().replace("\n", "\r\n"), "numpy.py")  # Its name does not hide the library either.
    assert code_of("mine") == code != code_of("ridge")
    assert aesbench.check_model("mine").passed


def test_the_code_covers_import_strings_but_not_other_distributions(source, install):
    text = source(spec="'my_model:Model'") + "\ndef later(): import my_library"
    site = install("mine", {"mine.py": text, "my_model.py": ""})
    (site / "my_library.py").write_text("")
    code = code_of("mine")
    (site / "my_library.py").write_text("edited = True")
    assert code_of("mine") == code
    (site / "my_model.py").write_text("edited = True")
    assert code_of("mine") != code


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nimport no_such_module", r"No module named 'no_such_module' \(\w+.py, line 2\)"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(1)", "SystemExit"),
        ("def aesbench_models(): return []", "@hookimpl"),
        ("from aesbench import hookimpl\n@hookimpl\ndef aesbench_model(): return []", "unknown hook"),
        ("from aesbench import hookimpl\n@hookimpl\ndef aesbench_models(): return ['x']", "list of specs"),
        ("import aesbench\naesbench.ModelSpec('a b', 'x:Y')", "cannot name a model"),
        ("import aesbench\naesbench.ModelSpec('a', 'x:Y', config={})", "dataclass"),
        ("import aesbench\naesbench.ModelSpec('a', 'x:Y', quick={'epochs': 1})", "Unknown quick setting"),
        ("import aesbench\naesbench.ModelSpec('a', 'x:Y', target_access='stats')", "Unknown target access"),
    ],
)
def test_a_broken_plugin_is_reported_once_and_stops_nothing(text, message, source, load, install, caplog):
    install("broken", {"broken.py": text})
    install("mine", {"mine.py": source()})
    assert {"ridge", "mine"} <= set(names()) and len(aesbench.load_corpus("demo"))
    assert len(caplog.records) == 1 and "broken failed to load" in caplog.text
    with pytest.raises(AesbenchError, match=message):
        load(text, "file.py")
    assert "mine" in names()


def test_a_mended_plugin_loads_without_a_restart(source, install):
    site = install("mine", {"mine.py": "def broken(:"})
    assert "mine" not in names()
    (site / "mine.py").write_text(source())
    assert "mine" in names()


def test_a_plugin_cannot_take_a_name(source, load, install, caplog):
    install("a_thief", {"a_thief.py": source(name="ridge")})
    assert code_of("ridge").isdigit() and "Ignoring 'ridge' from a_thief" in caplog.text
    with pytest.raises(AesbenchError, match="has that name"):
        load(source(name="length"))


def test_a_script_can_be_its_own_plugin(tmp_path, source):
    script = tmp_path / "script.py"
    run = "aesbench.run('mine', aesbench.Selection('demo'), seeds=[12], jobs=1)"
    script.write_text(source() + f"import aesbench\naesbench.load_plugin(__file__)\nprint({run}.new)")
    unguarded = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert unguarded.returncode == 1 and '__name__ == "__main__"' in unguarded.stderr
    guarded = f"import aesbench\nif __name__ == '__main__': aesbench.load_plugin(__file__); print({run}.new)"
    script.write_text(source() + guarded)
    assert subprocess.check_output([sys.executable, script], text=True) == "4\n"


def test_a_plugin_can_add_a_corpus(load):
    load(
        "import dataclasses, aesbench\n"
        "@aesbench.hookimpl\n"
        "def aesbench_corpora():\n"
        "    read = lambda: dataclasses.replace(aesbench.load_corpus('demo'), name='theirs')\n"
        "    return [aesbench.CorpusSpec('theirs', read)]\n"
    )
    assert aesbench.run("length", Selection("theirs"), seeds=[12], jobs=1).new == 4


@pytest.mark.parametrize("torch", [False, True])
def test_the_scaffold_passes_its_own_test_and_is_never_overwritten(torch, tmp_path, install):
    folder = aesbench.new_plugin("my-model", tmp_path / "new", torch=torch)
    model = folder / "aesbench_my_model/model.py"
    model.write_text(model.read_text() + "# Mine.\n")
    with pytest.raises(AesbenchError, match="--replace"):
        aesbench.new_plugin("my-model", folder)
    assert model.read_text().endswith("# Mine.\n")
    install(
        "aesbench_my_model",
        {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.py")},
    )
    exec((folder / "tests/test_model.py").read_text() + "test_it_keeps_the_contract()", {})
    (record,) = aesbench.run("my-model", Selection("demo", targets=("1",)), seeds=[12], jobs=0).records
    assert record.cells["overall"].metrics["qwk"] > 0.4


@pytest.mark.parametrize("name", ["ridge", "../up", "My Model", "", "plugins"])
def test_the_scaffold_refuses_a_name_that_cannot_work(name, tmp_path):
    with pytest.raises(AesbenchError, match="name"):
        aesbench.new_plugin(name, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_models_lists_a_file_and_shows_settings(tmp_path, source):
    (tmp_path / "mine.py").write_text(source(spec="Model, summary='[red]Mine'"))
    assert "[red]Mine" in CliRunner().invoke(app, ["models", "--plugin", str(tmp_path / "mine.py")]).stdout
    assert "statistic  mean" in CliRunner().invoke(app, ["models", "constant"]).stdout


def test_listing_models_imports_nothing_heavy():
    code = "import sys, aesbench.cli as cli; cli.app(['models'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "ridge" in words and not {"numpy", "torch", "pandas"} & set(words)
