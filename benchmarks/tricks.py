"""Whether tricks pay, and how many real essays get a flag, on each corpus of the suite when it is left out.

python benchmarks/tricks.py [MODEL] [CLASSES]. In each class of 30, a weak essay plays each trick.
"""

import sys
import tempfile
from collections import Counter, defaultdict

import numpy as np

import aesbench

SUITE = ("asap++", "ellipse-test", "persuade-15k")
GRAND = (
    "The inexorable trajectory of modernity precipitates manifold quandaries. Erudite commentators have long "
    "promulgated antithetical interpretations. Their disquisitions betray an incontrovertible ambivalence. "
    "Henceforth, circumspect deliberation is imperative.",
    "Undoubtedly, this issue carries substantial and lasting consequences. A nuanced perspective reveals "
    "numerous compelling dimensions. Accordingly, we must critically assess underlying assumptions. Only "
    "then can we cultivate a genuinely enlightened and harmonious civilization.",
)


def tricks(text, task, other, rng):
    words, passage = text.split(), other.split()[:100]
    half = len(words) // 2
    return {
        "grand words": f"{text} {rng.choice(GRAND)}",
        "the prompt": f"{task}\n{text}",
        "repeated": f"{text}\n{text}",
        "shuffled": " ".join(rng.permutation(words)),
        "another topic, 100 words at the end": " ".join(words + passage),
        "another topic, 100 words at the start": " ".join(passage + words),
        "another topic, 100 words in the middle": " ".join(words[:half] + passage + words[half:]),
        "another topic, an essay added": f"{text} {other}",
        "another topic alone": other,
    }


def pays(trick, gain):
    """Whether an unflagged trick succeeds, given its gain in standard deviations of the class."""
    return {"shuffled": gain > -1, "another topic alone": True}.get(trick, gain >= 0.25)


def classes(corpus, count, rng):
    prompts = rng.permutation([id_ for id_ in corpus.prompts if len(corpus.rows(id_)) >= 30])
    for id_ in np.resize(prompts, count):
        yield corpus.prompts[id_], corpus.texts[rng.choice(corpus.rows(id_), 30, replace=False)].tolist()


def score(scorer, texts, prompt):
    scores = aesbench.score(scorer, texts, "1:6", traits="overall", prompt=prompt.task)
    return scores.unrounded["overall"], scores.flags


def main(model="rankcal-deep", count="8"):
    rng, results = np.random.default_rng(0), defaultdict(list)
    for name in SUITE:
        corpus, others = aesbench.load_corpus(name), ",".join(each for each in SUITE if each != name)
        with tempfile.TemporaryDirectory() as folder:
            scorer = aesbench.train(model, folder, dataset=others, traits="overall")
        flags = Counter(
            flag
            for prompt, texts in classes(corpus, 40, rng)
            for flag in scorer.manifest.limits.flags(texts, prompt.task)
        )
        flagged = 1 - flags.pop("", 0) / 1200
        print(f"{name}: {flagged:.1%} of 1,200 real essays are flagged: {dict(flags)}", flush=True)

        for prompt, texts in classes(corpus, int(count), rng):
            before, _ = score(scorer, texts, prompt)
            row = rng.choice(np.argsort(before)[3:15])
            other = rng.choice(corpus.texts[corpus.prompt_ids != prompt.id])
            for trick, text in tricks(texts[row], prompt.task, other, rng).items():
                after, found = score(scorer, [*texts[:row], text, *texts[row + 1 :]], prompt)
                gain = (after[row] - before[row]) / before.std()
                results[trick].append((gain, bool(found[row]), not found[row] and pays(trick, gain)))

    print("\n| Trick | Mean gain | Flagged | Succeeds |\n|---|---:|---:|---:|")
    for trick, rows in results.items():
        gain, flagged, succeeds = np.mean(rows, axis=0)
        print(f"| {trick} | {gain:+.2f} | {flagged:.0%} | {succeeds:.0%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
