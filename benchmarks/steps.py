"""Training and prediction time per essay, against each model's padded baseline in the same run."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier
from types import SimpleNamespace

import numpy as np
import torch
from padded import Padded, pad_essays
from torch.utils.data import DataLoader, TensorDataset

import aesbench
import aesbench.text
from aesbench.models.variant import Variant
from aesbench.nn import FeatureBatches, Predictor, Weights, masked_mse, own_stream
from aesbench.protocol.splits import splits_of
from aesbench.protocol.targets import targets_of
from aesbench_plugins.li_ng import model as li_ng
from aesbench_plugins.moose.network import Experts

# The label, the model, its baseline's shape, and whether it has one network for each trait
FAMILIES = [
    ("PLAES, PMAES", "plaes-no-pg-la", "multi", False),
    ("PAES", "paes", "single", True),
    ("CTS", "cts", "private", False),
    ("ProTACT", "protact", "protact", False),
    ("Hi att", "hi-att", "single", True),
    ("AES aug", "aes-aug", "flat", False),
]
# The label, the model, and its network with the width of its input. Li and Ng's depends on the filter.
FEATURE_MODELS = [
    ("Li and Ng", "li-ng", lambda traits: (li_ng.Network(300, traits, 0.5), 300)),
    ("MOOSE, features only", "moose-features", lambda traits: (Experts(traits, 256, 0.1), 86 + traits)),
]


def seconds(work, device, repeats=3):
    """The median time of ``work`` after a warm-up."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        if device != "cpu":
            torch.cuda.current_stream().synchronize()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def sample_task(corpus, essays, stretch, per_trait):
    """Training essays of the first fold, the longest among them, each repeated ``stretch`` times."""
    task = next(splits_of(corpus, targets_of(corpus)[0], traits=["overall"] if per_trait else [])).task
    analysis = aesbench.text.analyse(task.source.texts)
    longest = [
        np.diff(analysis.essay_offsets).argmax(),
        np.diff(analysis.sentence_offsets[analysis.essay_offsets]).argmax(),
    ]
    train = task.source.take(
        np.r_[np.random.default_rng(0).permutation(len(task.source))[: essays - 2], longest]
    )
    train = replace(train, texts=np.array([" ".join([text] * stretch) for text in train.texts], object))
    return replace(task, train=train, dev=train.take(slice(1)))


def time_packed(name, task, device, ready=lambda: None):
    """Seconds per essay to train and to predict, and what the baseline needs to know."""
    model = Variant.parse(name).build()
    with model.start(task, aesbench.Context(task, device=device)) as training:
        one_pass = training.descent(model.network, Weights(model.network))
        predict = Predictor(model.network, training.train)
        one_pass(), one_pass(), predict(), predict()
        times = []
        for work in (one_pass, predict):
            ready()
            times.append(seconds(work, device) / len(task.train))
    return times, model, training.train


def time_padded(shape, model, data, device, repeats):
    rows, words = np.arange(min(model.config.batch_size, len(data))), len(model.inputs.vocabulary)
    network = Padded(
        shape, words or len(aesbench.text.TAGS), model.traits, model.config.dropout, not words
    ).to(device)
    optimiser = torch.optim.RMSprop(network.parameters(), lr=0.001)
    tokens, batch = pad_essays(data, rows, shape == "flat"), data.batch(rows)

    def train():
        for _ in range(steps):
            optimiser.zero_grad()
            masked_mse(network(tokens, batch.features), batch.scores).backward()
            optimiser.step()

    @torch.no_grad()
    def predict():
        for _ in range(steps):
            network(tokens, batch.features)

    steps = 1 if device == "cpu" else 5
    training = seconds(train, device, repeats)
    network.eval()
    return [each / steps / len(rows) for each in (training, seconds(predict, device, repeats))]


def time_features(name, build, task, device):
    """The batch size, seconds per essay with a ``DataLoader`` and stock AdamW, and as the model trains."""
    config, (network, width) = Variant.parse(name).config(), build(len(task.traits))
    size = config.batch_size * getattr(config, "batches_per_update", 1)
    features = np.random.default_rng(0).random((len(task.train), width))
    batches = FeatureBatches(features, task.train, size, shuffle=True, device=device)
    loader = DataLoader(TensorDataset(batches.features, batches.scores), size, shuffle=True)
    network.to(device)

    def time_with(each_batch, fused):
        optimiser = torch.optim.AdamW(network.parameters(), fused=fused)

        def train():
            for batch in each_batch():
                optimiser.zero_grad()
                masked_mse(network(batch), batch.scores).backward()
                optimiser.step()

        @torch.no_grad()
        def predict():
            for batch in each_batch():
                network(batch)

        return [seconds(work, device) / len(features) for work in (train, predict)]

    stock = time_with(lambda: (SimpleNamespace(features=x, scores=y) for x, y in loader), None)
    return size, stock, time_with(lambda: batches, True)


def table_row(label, stretch, batch, baseline, ours):
    row = {"model": label, "length": f"x{stretch}", "batch": batch}
    for work, theirs, own in zip(("train", "predict"), baseline, ours, strict=True):
        row |= {
            f"{work}, baseline ms": 1000 * theirs,
            f"{work} ms": 1000 * own,
            f"{work} ratio": theirs / own,
        }
    return row


def time_together(name, task, device, runs):
    """Seconds per essay when ``runs`` runs share a GPU."""
    barrier = Barrier(runs, timeout=120)

    def one(_):
        with own_stream(device):
            return time_packed(name, task, device, barrier.wait)[0]

    with ThreadPoolExecutor(runs) as pool:
        return np.max(list(pool.map(one, range(runs))), axis=0) / runs


def measure(corpus, device, runs):
    """One table row for each family and essay length."""
    for stretch, essays in ((1, 960), (10, 160)):
        for label, name, shape, per_trait in FAMILIES:
            task = sample_task(corpus, essays, stretch, per_trait)
            packed, model, data = time_packed(name, task, device)
            padded = time_padded(shape, model, data, device, repeats=3 if stretch == 1 else 1)
            row = table_row(label, stretch, model.config.batch_size, padded, packed)
            if device != "cpu" and stretch == 1:
                ratios = np.divide(padded, time_together(name, task, device, runs))
                row[f"train ratio, {runs} runs"], row[f"predict ratio, {runs} runs"] = ratios
            yield row
    task = sample_task(corpus, 960, 1, per_trait=False)
    for label, name, build in FEATURE_MODELS:
        yield table_row(label, 1, *time_features(name, build, task, device))


def baseline_seconds(corpus, device):
    """The padded baseline's training time for one essay: the unit for whole commands."""
    _, name, shape, per_trait = FAMILIES[0]
    _, model, data = time_packed(name, sample_task(corpus, 32, 1, per_trait), device)
    return time_padded(shape, model, data, device, repeats=3)[0]
