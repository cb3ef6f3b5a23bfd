"""Seeded scores on which the figures in ``rsmtool.json`` were computed by RSMTool 12.0.0.

It was given ``first`` as sc1, ``second`` as sc2, and ``predicted`` as the raw score, trimmed to the scale.
"""

import numpy as np

ESSAYS = 240


def scores(seed):
    """Two raters on 1 to 6, the second for two essays in three, and a model that favours a subgroup."""
    random = np.random.RandomState(seed)
    group = random.choice(["a", "b", "c", "tiny"], ESSAYS, p=[0.27, 0.5, 0.21, 0.02])
    quality = random.normal(3.5, 1.1, ESSAYS) - 0.6 * (group == "c")
    first, second = (quality + random.normal(0, 0.5, (2, ESSAYS))).round().clip(1, 6)
    second[::3] = np.nan
    noise = random.normal(0, 0.5 + 0.3 * (group == "c"))
    predicted = (1.2 + 0.7 * quality + 0.3 * (group == "a") + noise).clip(1, 6).round(3)
    return {"group": group, "first": first, "second": second, "predicted": predicted}
