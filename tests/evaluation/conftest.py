from dataclasses import replace

import msgspec
import numpy as np
import pytest

import aesbench
from aesbench import Selection
from aesbench.models.registry import registered
from aesbench.models.variant import Variant, parse_name
from aesbench.results import catalog
from aesbench.results.cells import score_cells
from aesbench.results.experiment import Experiment
from aesbench.results.identity import code_of
from aesbench.results.record import Predictions
from aesbench.results.store import Store
from aesbench.runs.job import Job

DEMO = Selection("demo")


@pytest.fixture(autouse=True)
def shipped(tmp_path, monkeypatch):
    """An empty folder in place of the shipped leaderboards, and another as the working one."""
    folder = tmp_path / "shipped"
    monkeypatch.setattr(catalog, "shipped_folder", lambda: folder)
    monkeypatch.chdir(tmp_path)
    return Store(folder / "runs")


@pytest.fixture
def put():
    """Stores runs without training: the gold scores with noise, ``error`` being its share of their spread."""

    def put(name, error=0.5, selection=DEMO, *, seeds=(12,), store=None, data=None, **fields):
        corpus = data or aesbench.load_corpus(selection.dataset)
        model, settings = (name, {}) if fields.get("self_declared") else parse_name(name)
        known = {"code": "1+abc"}
        experiment = aesbench.digest(name, corpus.fingerprint, replace(selection, targets=()))
        if model in registered("aesbench_models"):
            variant = Variant.parse(name)
            real, shortened = Experiment(variant, corpus, selection), selection.quick or variant.shortened
            known = {"code": code_of(model), "inputs": real.inputs, "shortened": shortened}
            name, settings, experiment = variant.name, dict(variant.settings), real.key
        identity = {key: fields[key] for key in ("code", "inputs") if key in fields}
        experiment = aesbench.digest(experiment, identity) if identity else experiment
        template, records = Experiment(Variant.parse("constant"), corpus, selection), []
        for target in (each for each in template.targets if each.name in (selection.targets or [each.name])):
            ((record, constant),) = Job(template, target, 12).execute()
            gold = corpus.scores[corpus.rows(*target.prompt_ids)]
            for seed in seeds:
                rng, scores = np.random.default_rng([seed, *f"{name} {target.name}".encode()]), {}
                for trait in constant.scores:
                    scale, column = (
                        corpus.prompts[target.prompt_ids[0]].scales[trait],
                        gold[:, corpus.traits.index(trait)],
                    )
                    noisy = np.nan_to_num(column) + rng.normal(0, error * np.nanstd(column), len(column))
                    scores[trait] = noisy.clip(scale.low, scale.high).round(3).tolist()
                predictions = Predictions(constant.ids, scores)
                changes = {
                    "key": aesbench.digest(experiment, target.name, seed),
                    "experiment": experiment,
                    "model": model,
                    "variant": name,
                    "settings": settings,
                    "seed": seed,
                    "cells": score_cells(corpus, predictions),
                }
                records.append(msgspec.structs.replace(record, **changes | known | fields))
                (store or Store.local()).add(records[-1], predictions)
        return records

    return put
