import errno
import os
import signal
import subprocess
import sys
from functools import partial

import pytest

import aesbench
from aesbench import Selection
from aesbench.folders import results_folder
from aesbench.models.registry import plugin_files, unload_plugin
from aesbench.models.variant import Variant
from aesbench.results.identity import code_of
from aesbench.results.store import Store
from aesbench.runs.messages import Done, Failed
from aesbench.runs.outcome import RunsFailed
from aesbench.runs.plan import plan
from aesbench.runs.pool import Pool

pytestmark = pytest.mark.usefixtures("stage")
DEMO = Selection("demo")


def stored():
    return sorted(record.target for record in Store.local().records())


def test_failures_crashes_and_kills_stop_only_their_own_runs(stage):
    acts = ["raise", "segfault", "kill", "exit", "print"]
    command = stage.start(*(f"puppet[act={act},on=1]" for act in acts), "--targets", "1,2", "--jobs", "1")
    code, out, err = stage.finish(command)
    assert code == 1 and "Error: 4 of 10 runs did not finish" in err
    assert stored() == ["1", "2", "2", "2", "2", "2"]
    for reason in ("ValueError: no luck [red]", "Segmentation fault", "lower --jobs", "SystemExit: 3"):
        assert reason in err
    assert "chatter" in err and "chatter" not in out and "puppet[act=print,on=1]" in out


def test_predictions_depend_on_the_seed_and_not_on_the_workers(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")

    def scores(jobs):
        with aesbench.use_folders(results=tmp_path / str(jobs)):
            records = aesbench.run("puppet[act=draw]", DEMO, seeds=[12, 22], jobs=jobs).records
            assert {record.notes["threads"] for record in records} == {1}
            return {(run.target, run.seed): Store.local().predictions(run).scores for run in records}

    alone = scores(1)
    assert alone == scores(2)
    assert alone["1", 12] != alone["1", 22]


def test_torch_is_seeded_even_if_fit_imports_it(tmp_path):
    def scores(jobs):
        with aesbench.use_folders(results=tmp_path / str(jobs)):
            selection = Selection("demo", targets=("1",))
            (record,) = aesbench.run("puppet[act=draw from torch]", selection, seeds=[12], jobs=jobs).records
            return Store.local().predictions(record)

    assert scores(1) == scores(0)


def test_a_script_needs_no_main_guard_and_loads_no_torch(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, aesbench\n"
        "outcome = aesbench.run('length', aesbench.Selection('demo'), seeds=[12], jobs=1)\n"
        "print(outcome.new, 'torch' in sys.modules)\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "4 False\n"


@pytest.mark.parametrize("how", ["Ctrl-C", "kill"])
def test_a_stopped_command_leaves_no_worker_and_loses_no_finished_run(how, stage):
    # A test run that was started in the background ignores Ctrl-C, and would pass that on.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = stage.start("puppet[act=wait,on=2]", "--jobs", "1", start_new_session=True, preexec_fn=heed)
    stage.until(lambda: len(stage.notes()) == 2)
    if how == "kill":
        command.kill()
    else:
        os.killpg(command.pid, signal.SIGINT)
    code, _, err = stage.finish(command)  # The worker shares standard error, so this waits for it too.
    assert "Traceback" not in err
    assert code == -signal.SIGKILL if how == "kill" else (code == 130 and "Finished runs are stored" in err)
    assert stored() == ["1"]
    stage.release()
    assert aesbench.run("puppet[act=wait,on=2]", DEMO, seeds=[12], jobs=0).new == 3


def test_two_commands_share_the_work_and_both_see_all_of_it(stage):
    first = stage.start("puppet[act=wait,on=1]", "--jobs", "1")
    stage.until(stage.notes)
    second = stage.start("puppet[act=wait,on=1]", "--jobs", "1")
    stage.until(lambda: stored() == ["2", "3", "4"])
    stage.release()
    (code, out, _), (other_code, other_out, _) = stage.finish(first), stage.finish(second)
    assert (code, other_code) == (0, 0) and out == other_out
    assert sorted(fit[1] for fit in stage.notes()) == ["1", "2", "3", "4"]


def test_a_full_disk_stops_the_command_and_loses_no_finished_run(stage, monkeypatch):
    def fill_up(store, record, predictions, add=Store.add):
        with monkeypatch.context() as patch:
            if store == Store.local() and record.target != "1":
                patch.setattr(os, "fsync", no_space)
            add(store, record, predictions)

    def no_space(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Store, "add", fill_up)
        with pytest.raises(RunsFailed, match=r"3 of 4 runs.*No space left"):
            aesbench.run("puppet", DEMO, seeds=[12], jobs=0)
    assert stored() == ["1"] and not list(results_folder().rglob("*.tmp"))
    assert len(aesbench.run("puppet", DEMO, seeds=[12], jobs=0).records) == 4
    assert [fit[1] for fit in stage.notes()] == ["1", "2", "3", "4"]  # Target 2 was kept, not fitted again.


def test_a_store_that_cannot_be_written_is_named_before_any_training(stage):
    results_folder().write_text("a file")
    with pytest.raises(RunsFailed, match="Cannot write to"):
        aesbench.run("puppet", DEMO, seeds=[12], jobs=1)
    assert not stage.notes()


def on_cards(models, cards=1, seeds=(12,)):
    """The endings of these models' jobs, with the CPU standing in for each card."""
    jobs = plan([Variant.parse(model) for model in models], aesbench.load_corpus("demo"), DEMO, seeds)
    with Pool(jobs, ["cpu"] * cards, cpu_workers=1, runs_per_gpu=4) as pool:
        return [event for event in pool.events() if isinstance(event, Done | Failed)]


def test_each_card_has_one_process_that_runs_thread_safe_models_together(stage):
    endings = on_cards(["gpu-puppet[act=meet]"], cards=2, seeds=(12, 22))  # Each waits for three others.
    assert [type(ending) for ending in endings] == [Done] * 8
    assert len({fit[0] for fit in stage.notes()}) == 2


def test_a_crash_on_a_card_fails_only_its_cause_and_other_models_run_alone():
    endings = on_cards(["lone-puppet", "gpu-puppet[act=segfault,on=4]"])
    assert sorted(type(ending).__name__ for ending in endings) == ["Done"] * 7 + ["Failed"]
    lone = [
        record.notes["main thread"] for record in Store.local().records() if record.model == "lone-puppet"
    ]
    assert lone == [True] * 4


def test_code_that_changes_before_a_worker_starts_is_not_run_under_the_old_name(tmp_path):
    (original,) = plugin_files()
    unload_plugin(original)
    copy = tmp_path / "copy.py"
    copy.write_text(original.read_text())
    aesbench.load_plugin(copy)
    try:
        jobs = plan([Variant.parse("puppet")], aesbench.load_corpus("demo"), DEMO, [12])[:1]
        copy.write_text(original.read_text().replace("0.4 *", "0.5 *"))
        with Pool(jobs, [], 1, 1) as pool:
            (ending,) = pool.events()
    finally:
        unload_plugin(copy)
    assert "changed after the command started" in ending.reason and not stored()


def test_an_edit_during_a_command_does_not_reach_its_runs(stage, tmp_path):
    copy = tmp_path / "copy.py"
    copy.write_text(plugin_files()[0].read_text())
    command = stage.start("puppet[act=wait]", "puppet", "--targets", "1", "--jobs", "1", plugin=copy)
    stage.until(stage.notes)
    copy.write_text("raise ValueError('half-way through an edit')")
    stage.release()
    assert stage.finish(command)[0] == 0
    assert [record.code for record in Store.local().records()] == [code_of("puppet")] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a process with its parent")
def test_a_worker_stuck_in_native_code_is_named_and_ends_with_its_command(stage):
    first = stage.start("puppet[act=hang]", "--targets", "1")
    stage.until(stage.notes)
    second = stage.start("puppet[act=hang]", "--targets", "1")
    assert any(f"process {stage.notes()[0][0]} on" in line for line in second.stderr)
    first.kill()
    stage.until(lambda: len(stage.notes()) == 2)  # The lock is free, so the second command makes the run.
