"""Every command and its Python call, on a small input and on one ten times the usual size.

A command runs in a fresh process. Its call runs in this one, as in a notebook. Each way has its own empty
folders, and the lines build on each other in their order.
"""

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

from commands import tenfold, timed

import aesbench
from aesbench import Selection

MINE = Selection("mine")
BOTH = ["ridge", "length"]
CALLS = {
    "models": aesbench.list_models,
    "data add mine essays.csv --config mine.toml": lambda: aesbench.add_corpus(
        "mine", "essays.csv", config="mine.toml"
    ),
    "data list": aesbench.list_corpora,
    "data show mine": lambda: str(aesbench.describe_corpus("mine")),
    "data rubrics mine rubrics.json": lambda: aesbench.attach_rubrics("mine", "rubrics.json"),
    "run ridge length --dataset mine": lambda: str(aesbench.run(BOTH, MINE)),
    "run ridge --dataset mine": lambda: str(aesbench.run("ridge", MINE)),
    "runs list": lambda: str(aesbench.list_runs()),
    "compare ridge length --dataset mine --ttest": lambda: str(aesbench.compare(BOTH, MINE, ttest=True)),
    "compare ridge length --dataset mine --bootstrap": lambda: str(
        aesbench.compare(BOTH, MINE, bootstrap=True)
    ),
    "compare ridge length --dataset mine --track anchored": lambda: str(
        aesbench.compare(BOTH, Selection("mine", "anchored"))
    ),
    "leaderboard --dataset mine": lambda: str(aesbench.leaderboard(MINE)),
    "leaderboard --dataset mine --publish": lambda: aesbench.publish(MINE),
    "leaderboard --verify": aesbench.verify,
    "report ridge --dataset mine": lambda: aesbench.report("ridge", MINE),
    "audit ridge --dataset mine": lambda: str(aesbench.audit("ridge", MINE)),
    "export ridge --dataset mine": lambda: aesbench.export("ridge", MINE),
    "evaluate predictions.csv --name outside --dataset mine --track standard": lambda: aesbench.evaluate(
        "predictions.csv", "outside", MINE
    ),
    "folds --dataset mine --out folds": lambda: aesbench.export_folds("folds", MINE),
    "train rankcal --dataset mine --out scorer": lambda: aesbench.train("rankcal", "scorer", dataset="mine"),
    "score scorer class.csv --range 1:6": lambda: aesbench.score("scorer", "class.csv", "1:6").csv(),
    "runs remove length --yes": lambda: aesbench.remove_runs(aesbench.list_runs("length")),
    "plugin new my-model": lambda: aesbench.new_plugin("my-model"),
    "plugin check ridge": lambda: aesbench.check_model("ridge"),
}


def write_inputs(corpus, class_size):
    """The files that the lines read, in the working folder."""
    essays = corpus.to_pandas()[["essay_id", "prompt", "text", *corpus.traits]]
    essays.to_csv("essays.csv", index=False)
    essays.drop(columns="text").to_csv("predictions.csv", index=False)
    essays[["essay_id", "text"]].head(class_size).to_csv("class.csv", index=False)
    ranges = [
        f'prompts.{id_}.ranges.{trait} = "{scale.low}:{scale.high}:{scale.step}"'
        for id_, prompt in corpus.prompts.items()
        for trait, scale in prompt.scales.items()
    ]
    Path("mine.toml").write_text("\n".join([f"traits = {json.dumps(corpus.traits)}", *ranges]))
    Path("rubrics.json").write_text(json.dumps({id_: {"wording": "Write."} for id_ in corpus.prompts}))


def as_command(command, call):
    return timed(command)[0]


def as_call(command, call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def column(corpus, class_size, way):
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        aesbench.use_folders(data="data", cache="cache", results="results"),
    ):
        write_inputs(corpus, class_size)
        times = []
        for command, call in CALLS.items():
            times.append(way(command, call))
            print(f"{times[-1]:.2f} s: {command}", file=sys.stderr)
        return times


def measure(corpus):
    """One table row for each command, in seconds."""
    inputs = {"small": (aesbench.load_corpus("demo"), 30), "x10": (tenfold(corpus), 300)}
    columns = {
        f"{name}, {size}": column(*each, way)
        for size, each in inputs.items()
        for name, way in (("command", as_command), ("call", as_call))
    }
    for number, command in enumerate(CALLS):
        yield {"command": command} | {name: seconds[number] for name, seconds in columns.items()}
