"""The CPU encoder against stock transformers at the same depth: its speed, and its cost in ranking.

python benchmarks/encoder.py [ESSAYS]. It needs the corpus ellipse-test, and embeds all of it on first use.
Everything runs on one thread, and is timed by CPU time.
"""

import os
import sys
import time

import numpy as np
import torch
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import aesbench
from aesbench.text import PretrainedEncoder, embed
from aesbench.text.onnx_encoder import OnnxEncoder
from aesbench_plugins.rankcal import DeepConfig
from aesbench_plugins.rankcal.padding import own_text


def timed(read, texts):
    read(texts[:1])
    started = time.process_time()
    return read(texts), time.process_time() - started


def main(count=100):
    config, corpus = DeepConfig(), aesbench.load_corpus("ellipse-test")
    texts = [
        own_text(text, corpus.prompts[id_].task)
        for text, id_ in zip(corpus.texts, corpus.prompt_ids, strict=True)
    ]
    vectors, scores = embed(texts, config.encoder, layer=config.layer, int8=True), corpus.scores[:, 0]
    tested = np.random.default_rng(0).permutation(corpus.rows(*sorted(corpus.prompts)[::3]))[:count]
    trained = ~np.isin(corpus.prompt_ids, corpus.prompt_ids[tested])
    head = make_pipeline(StandardScaler(), Ridge(2 * trained.sum())).fit(vectors[trained], scores[trained])

    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    torch.set_num_threads(1)
    stock, sample = PretrainedEncoder(config.encoder, config.layer), [texts[row] for row in tested]
    with torch.inference_mode():
        exact, stock_seconds = timed(lambda texts: stock(stock.chunks(texts)).numpy(), sample)
    fast, seconds = timed(OnnxEncoder(config.encoder, config.layer, int8=True), sample)

    exact, fast = head.predict(exact), head.predict(fast)
    print(f"{len(sample)} essays, {config.encoder} up to layer {config.layer}")
    for name, spent, predicted in (("transformers", stock_seconds, exact), ("int8", seconds, fast)):
        r = np.corrcoef(predicted, scores[tested])[0, 1]
        print(f"{name:13} {len(sample) / spent:5.1f} essays/s  x{stock_seconds / spent:.1f}  r = {r:.4f}")
    shift = (fast - exact).mean() / exact.std()
    print(f"Predictions correlate at {np.corrcoef(exact, fast)[0, 1]:.4f}; means differ by {shift:.2f} SD.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
