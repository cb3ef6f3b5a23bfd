"""Against the one-node cluster of .ci/slurm, and never against any other."""

import os
import subprocess

import pytest

import aesbench
from aesbench.results.store import Store
from aesbench.runs.slurm import Slurm


@pytest.fixture
def queue(monkeypatch):
    """Lists the cluster's tasks, with these fields."""
    if not os.environ.get("AESBENCH_TEST_SLURM"):
        pytest.skip("needs the test cluster: run it as '.ci/slurm pytest tests/runs/test_slurm.py'")
    monkeypatch.setenv("SLURM_CONF", os.environ["AESBENCH_TEST_SLURM"])

    def queue(fields="%i", *options):
        command = ["squeue", "--noheader", "--array", f"--format={fields}", *options]
        return subprocess.check_output(command, text=True).splitlines()

    return queue


def test_runs_outlive_the_command_and_none_is_submitted_twice(queue, stage):
    model = "puppet[act=wait]"
    first = stage.start(model, "--targets", "1,2,3", "--slurm", "--partition", "other", "--time", "7")
    stage.until(stage.notes)
    first.kill()
    assert queue("%P %l") == ["other 7:00"] * 3

    second = stage.start(model, "--slurm")
    stage.until(lambda: len(queue()) == 4)
    second.kill()
    third = stage.start(model, "--slurm")
    assert any("Submitted 0 to Slurm; 4 were in its queue" in line for line in third.stderr)
    stage.release()
    code, out, _ = stage.finish(third)
    assert code == 0 and model in out
    assert sorted(fit[1] for fit in stage.notes()) == ["1", "2", "3", "4"]
    assert {record.notes["threads"] for record in Store.local().records()} == {1}


def test_failed_and_cancelled_tasks_are_reported_and_submitted_again(queue, stage):
    models = ["puppet[act=raise]", "puppet[act=wait]", "--targets", "1", "--slurm"]
    command = stage.start(*models, "--sbatch", "comment=doomed")
    stage.until(lambda: len(stage.notes()) == 2)
    (task,) = [line.split()[0] for line in queue("%i %K %k") if line.endswith(" 1 doomed")]
    subprocess.run(["scancel", task], check=True)
    code, _, err = stage.finish(command)
    assert code == 1 and "no luck" in err and "was cancelled" in err
    stage.release()
    assert stage.finish(stage.start(*models[1:]))[0] == 0


def test_only_gpu_models_ask_for_a_gpu(queue, stage):
    stage.start("puppet", "gpu-puppet", "--targets", "1", "--slurm", "--gpus", "1", "--sbatch", "hold")
    stage.until(lambda: len(queue("%b", "--states=pending")) == 2)
    tasks = dict(line.split() for line in queue("%i %b", "--states=pending"))
    subprocess.run(["scancel", *tasks], check=True)
    assert sorted(gres.endswith("gpu:1") for gres in tasks.values()) == [False, True]


def test_a_refusal_gives_slurms_reason(queue, stage):
    with pytest.raises(aesbench.AesbenchError, match=r"(?i)invalid partition"):
        aesbench.run("puppet", aesbench.Selection("demo"), slurm=Slurm(partition="none"))


def test_without_slurm_the_error_says_so(stage, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(aesbench.AesbenchError, match=r"no sbatch here|aesbench\[slurm\]"):
        aesbench.run("puppet", aesbench.Selection("demo"), slurm=Slurm())


def test_options_win_over_sbatch_variables_and_arrays_keep_to_the_sites_limits(queue, stage, monkeypatch):
    for name, value in {"PARTITION": "none", "TIMELIMIT": "99", "GRES": "gpu:9", "JOB_NAME": "mine"}.items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    options = [
        "--partition",
        "other",
        "--time",
        "7",
        "--gpus",
        "0",
        "--array-size",
        "2",
        "--array-throttle",
        "1",
    ]
    stage.start("puppet", "--slurm", *options, "--sbatch", "hold")
    stage.until(lambda: len(queue("%i", "--states=pending")) == 4)
    tasks = [line.split() for line in queue("%F %P %l", "--states=pending")]
    details = subprocess.check_output(["scontrol", "show", "job", tasks[0][0]], text=True)
    subprocess.run(["scancel", *{task[0] for task in tasks}], check=True)
    assert len({task[0] for task in tasks}) == 2 and {tuple(task[1:]) for task in tasks} == {
        ("other", "7:00")
    }
    assert "ArrayTaskThrottle=1" in details
