"""Predicting the mean and spread of a prompt's scores, from those of the source prompts.

A cell is one trait t of one prompt p, with n scored essays. Its normalised mean, and likewise the logarithm
of its standard deviation, follow a linear mixed model in the cell's covariates x:

    y = a + x'b + u_p + e_pt,   u_p ~ N(0, PROMPT),   e_pt ~ N(0, CELL + ESSAY / n),   b ~ N(0, diag(v)).

The posterior mean of (b, a), under a flat prior for a, is the generalised least squares estimate

    (sum_p X_p' S_p^-1 X_p + diag(1 / v))^-1  sum_p X_p' S_p^-1 y_p,

where S_p is the covariance of prompt p's cells. A handful of prompts cannot tell which covariates matter.
So each candidate k, a subset of covariates with a weak or a strong prior v, is fitted, and the coefficients
are averaged with weights proportional to E_k ^ (-P / 2). That is the Gaussian likelihood of the candidate's
mean squared error E_k on P prompts, each predicted by the fit without it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from aesbench import Prompt, ScoredEssays
from aesbench_plugins.rankcal.zscores import Standardiser

# Prior variances, of which only ratios matter: a covariate's effect (weak or strong), a trait's effect,
# what a prompt's cells share unexplained, a cell's own noise, and one essay's noise.
_EFFECTS = (0.1, 1.0)
_TRAIT, _PROMPT, _CELL, _ESSAY = 0.3, 0.5, 0.2, 3.0
_NUMERIC = ("points", "grade", "level", "dispersion")


@dataclass(frozen=True)
class Calibration:
    """The averaged coefficients: a column for a cell's mean, and one for its log spread.

    Attributes:
        genres: Those of the source prompts.
        usual: The covariates of the average source cell, which stand in for unknown ones.
        factor: What standardises each covariate.
        median_points: The covariate ``points`` is the median over a prompt's scales, not the trait's own.
            A scale that sums two ratings has more points and no less spread, which hides the effect.
    """

    genres: tuple[str, ...]
    usual: np.ndarray
    factor: np.ndarray
    weights: np.ndarray
    intercept: np.ndarray
    median_points: bool = False

    @classmethod
    def fit(
        cls,
        source: ScoredEssays,
        levels: Mapping[str, np.ndarray],
        median_points: bool = False,
        z: np.ndarray | None = None,
    ) -> tuple[Self, np.ndarray, dict[str, dict[str, float]]]:
        """The model; each essay's mean and spread as predicted without its prompt; the covariates' weights.

        ``levels`` gives a prompt's cohort level and dispersion, if its unscored essays may be used. With the
        essays' ``z``, a cell's mean gives way to its score at z = 0, which is mean - spread * mean(z). The
        covariates then also account for prompts whose essays all rank high or low, as short answers do.
        """
        prompts = list(source.by_prompt())
        genres = tuple(sorted({_genre(prompt) for prompt, _ in prompts} - {""}))
        scores = [np.ma.masked_invalid(source.scores[rows]) for _, rows in prompts]
        sizes = np.array([each.count(axis=0) for each in scores])
        owner, trait = np.nonzero(sizes)
        # One more essay, of the corpus's variance, keeps the spread of a tiny or uniform cell above zero.
        squares = np.array([(each.anom(axis=0) ** 2).sum(axis=0).filled(0) for each in scores])[owner, trait]
        spread = np.sqrt((squares + np.nanvar(source.scores) + 1e-9) / sizes[owner, trait])
        mean = np.array([each.mean(axis=0).filled(0) for each in scores])[owner, trait]

        described = [
            _covariates(prompt, source.traits, genres, levels.get(prompt.id), median_points)
            for prompt, _ in prompts
        ]
        raw = np.ma.masked_invalid(np.array(described)[owner, trait])
        usual = raw.mean(axis=0).filled(0)
        factor = Standardiser.fit(raw.filled(usual), trim=0).factor
        factor[len(_NUMERIC) :] = factor[len(_NUMERIC) :] > 0  # Indicators keep their size.
        groups = np.array([*_NUMERIC, *["genre"] * len(genres), *["trait"] * len(source.traits)])
        design = Standardiser(usual, factor)(raw.filled(usual))
        regress = partial(_model_average, design, groups, owner, sizes[owner, trait])
        of_spread = regress(np.log(spread))
        if z is not None:
            mean_z = np.array([z[rows].mean(axis=0) for _, rows in prompts])[owner, trait]
            mean = mean - np.exp(of_spread.held_out) * mean_z
        of_mean = regress(mean)
        coefficients = np.column_stack([of_mean.coefficients, of_spread.coefficients])
        weights, intercept = coefficients[:-1], coefficients[-1]
        held_out = np.column_stack([of_mean.held_out, of_spread.held_out])

        expected = np.zeros((2, *source.scores.shape))
        for number, (_, rows) in enumerate(prompts):
            cells = np.tile(intercept, (len(source.traits), 1))
            cells[trait[owner == number]] = held_out[owner == number]
            expected[:, rows] = np.array([cells[:, 0], np.exp(cells[:, 1])])[:, None]
        support = {"mean": of_mean.support, "spread": of_spread.support}
        return cls(genres, usual, factor, weights, intercept, median_points), expected, support

    def __call__(self, prompt: Prompt, traits: Sequence[str], level: np.ndarray | None = None) -> np.ndarray:
        """Two rows: each trait's mean, and its spread."""
        covariates = _covariates(prompt, traits, self.genres, level, self.median_points)
        design = Standardiser(self.usual, self.factor)(covariates)
        mean, log_spread = (np.nan_to_num(design) @ self.weights + self.intercept).T
        return np.array([mean, np.exp(log_spread)])


def _genre(prompt: Prompt) -> str:
    return (prompt.genre or "").strip().casefold()


def _covariates(
    prompt: Prompt,
    traits: Sequence[str],
    genres: tuple[str, ...],
    level: np.ndarray | None,
    median_points: bool,
) -> np.ndarray:
    """A row for each trait: ``_NUMERIC``, then indicators of genre and trait. NaN is unknown."""
    points = [np.log(prompt.scales[each].points - 1) if each in prompt.scales else np.nan for each in traits]
    if median_points and prompt.scales:
        points = [np.median([np.log(scale.points - 1) for scale in prompt.scales.values()])] * len(traits)
    genre = [each == _genre(prompt) if _genre(prompt) in genres else np.nan for each in genres]
    grade = np.nan if prompt.grade is None else prompt.grade
    common = [grade, *((np.nan, np.nan) if level is None else level), *genre]
    return np.column_stack([points, np.tile(common, (len(traits), 1)), np.eye(len(traits))])


class _Average(NamedTuple):
    """Coefficients, intercept last; each cell as predicted without its prompt; the covariates' weights."""

    coefficients: np.ndarray
    held_out: np.ndarray
    support: dict[str, float]


def _model_average(
    design: np.ndarray, groups: np.ndarray, owner: np.ndarray, sizes: np.ndarray, y: np.ndarray
) -> _Average:
    """Average the mixed model over its candidates. ``groups`` names columns, and ``owner`` cells' prompts."""
    owner = np.unique(owner, return_inverse=True)[1]
    prompts, x = owner.max() + 1, np.hstack([design, np.ones((len(design), 1))])
    sums = np.array(
        [_normal_equations(x[owner == p], y[owner == p], sizes[owner == p]) for p in range(prompts)]
    )
    # The fit to all prompts, then the fit without each. A lone prompt cannot be left out.
    total = sums.sum(axis=0, keepdims=True)
    without = total - sums if prompts > 1 else total
    grams, moments = np.split(np.vstack([total, without]), [x.shape[1]], axis=2)

    names = [name for name in dict.fromkeys(groups.tolist()) if design[:, groups == name].any()]
    subsets = product(*([(), (name,)] for name in names))
    candidates = [(sum(subset, ()), effect) for subset in subsets for effect in _EFFECTS]
    coefficients, held_out = [], []
    for subset, effect in candidates:
        v = np.isin(groups, subset) * effect * np.where(groups == "trait", _TRAIT, 1)
        v = np.append(v, 1e6)[:, None]
        # Both sides are multiplied by v, so that a variance of 0 drops a covariate.
        fits = np.linalg.solve(v * grams + np.eye(len(v)), v * moments)[..., 0]
        coefficients.append(fits[0])
        held_out.append(np.sum(x * fits[1:][owner], axis=1))

    # Each prompt counts once, tiny ones less.
    cell_weights = 1 / (np.bincount(owner)[owner] * (_PROMPT + _ESSAY / sizes))
    errors = np.average((y - np.array(held_out)) ** 2, axis=1, weights=cell_weights) + 1e-12
    shares = (errors / errors.min()) ** (-prompts / 2)
    shares /= shares.sum()
    support = {name: round(float(shares @ [name in each for each, _ in candidates]), 2) for name in names}
    return _Average(shares @ coefficients, shares @ held_out, support)


def _normal_equations(x: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """One prompt's X' S^-1 X, with its X' S^-1 y as a last column."""
    covariance = _PROMPT + np.diag(_CELL + _ESSAY / sizes)
    return x.T @ np.linalg.solve(covariance, np.column_stack([x, y]))
