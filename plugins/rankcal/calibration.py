"""Predicting the mean and spread of a prompt's scores, from those of the source prompts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from aesbench import Prompt, ScoredEssays
from aesbench_plugins.rankcal.zscores import Standardiser

# Prior variances, of which only ratios matter: a covariate's effect (weak or strong), a trait's effect,
# what a prompt's cells share unexplained, a cell's own noise, and one essay's noise.
_EFFECTS = (0.1, 1.0)
_TRAIT, _PROMPT, _CELL, _ESSAY = 0.3, 0.5, 0.2, 3.0
_NUMBERS = ("points", "grade", "level", "dispersion")


@dataclass(frozen=True)
class Calibration:
    """A linear model of a cell's normalised mean and log spread. A cell is one trait of one prompt.

    Attributes:
        genres: Those of the source prompts.
        usual: The covariates of the average source cell, which stand in for unknown ones.
    """

    genres: tuple[str, ...]
    usual: np.ndarray
    factor: np.ndarray
    weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(
        cls, source: ScoredEssays, cohorts: Mapping[str, np.ndarray]
    ) -> tuple[Self, np.ndarray, dict[str, dict[str, float]]]:
        """The model; each essay's mean and spread as predicted without its prompt; the covariates' weights.

        ``cohorts`` gives a prompt's level and dispersion, if its unscored essays may be used.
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
            _covariates(prompt, source.traits, genres, cohorts.get(prompt.id)) for prompt, _ in prompts
        ]
        raw = np.ma.masked_invalid(np.array(described)[owner, trait])
        usual = raw.mean(axis=0).filled(0)
        factor = Standardiser.fit(raw.filled(usual), trim=0).factor
        factor[len(_NUMBERS) :] = factor[len(_NUMBERS) :] > 0  # Indicators keep their size.
        groups = np.array([*_NUMBERS, *["genre"] * len(genres), *["trait"] * len(source.traits)])
        design = Standardiser(usual, factor)(raw.filled(usual))
        weights, intercept, held_out, support = _average(
            design, groups, np.column_stack([mean, np.log(spread)]), owner, sizes[owner, trait]
        )

        expected = np.zeros((2, *source.scores.shape))
        for number, (_, rows) in enumerate(prompts):
            cells = np.tile(intercept, (len(source.traits), 1))
            cells[trait[owner == number]] = held_out[owner == number]
            expected[:, rows] = np.array([cells[:, 0], np.exp(cells[:, 1])])[:, None]
        return cls(genres, usual, factor, weights, intercept), expected, support

    def __call__(self, prompt: Prompt, traits: Sequence[str], cohort: np.ndarray | None = None) -> np.ndarray:
        """Two rows: each trait's mean, and its spread."""
        design = Standardiser(self.usual, self.factor)(_covariates(prompt, traits, self.genres, cohort))
        mean, log_spread = (np.nan_to_num(design) @ self.weights + self.intercept).T
        return np.array([mean, np.exp(log_spread)])


def _genre(prompt: Prompt) -> str:
    return (prompt.genre or "").strip().casefold()


def _covariates(
    prompt: Prompt, traits: Sequence[str], genres: tuple[str, ...], cohort: np.ndarray | None
) -> np.ndarray:
    """A row for each trait: ``_NUMBERS``, then indicators of genre and trait. NaN is unknown."""
    points = [np.log(prompt.scales[each].points - 1) if each in prompt.scales else np.nan for each in traits]
    genre = [each == _genre(prompt) if _genre(prompt) in genres else np.nan for each in genres]
    grade = np.nan if prompt.grade is None else prompt.grade
    common = [grade, *((np.nan, np.nan) if cohort is None else cohort), *genre]
    return np.column_stack([points, np.tile(common, (len(traits), 1)), np.eye(len(traits))])


def _average(
    design: np.ndarray, groups: np.ndarray, targets: np.ndarray, owner: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[str, dict[str, float]]]:
    """Average a mixed model over every subset of covariates, weighted by its error on left-out prompts.

    A handful of prompts cannot pick one subset reliably, so each counts by its likelihood.
    """
    owner = np.unique(owner, return_inverse=True)[1]
    prompts, basis = owner.max() + 1, np.hstack([design, np.ones((len(design), 1))])
    sums = np.array(
        [_sums(basis[owner == p], targets[owner == p], sizes[owner == p]) for p in range(prompts)]
    )
    # The fit to all prompts, then the fit without each. A lone prompt cannot be left out.
    total = sums.sum(axis=0, keepdims=True)
    grams, moments = np.split(np.vstack([total, total - sums * (prompts > 1)]), [basis.shape[1]], axis=2)

    names = [name for name in dict.fromkeys(groups.tolist()) if design[:, groups == name].any()]
    subsets = product(*([(), (name,)] for name in names))
    candidates = [(sum(subset, ()), effect) for subset in subsets for effect in _EFFECTS]
    coefficients, misses = [], []
    for subset, effect in candidates:
        prior = np.isin(groups, subset) * effect * np.where(groups == "trait", _TRAIT, 1)
        prior = np.append(prior, 1e6)[:, None]
        fits = np.linalg.solve(prior * grams + np.eye(len(prior)), prior * moments)
        coefficients.append(fits[0])
        misses.append(targets - np.einsum("nd,ndk->nk", basis, fits[1:][owner]))

    # Each prompt counts once, tiny ones less.
    counts = np.bincount(owner)[owner] * (_PROMPT + _ESSAY / sizes)
    errors = np.average(np.square(misses), axis=1, weights=1 / counts) + 1e-12
    shares = (errors / errors.min(axis=0)) ** (-prompts / 2)
    shares /= shares.sum(axis=0)
    averaged = np.einsum("ck,cdk->dk", shares, coefficients)
    support = {
        quantity: {
            name: round(float(share @ [name in subset for subset, _ in candidates]), 2) for name in names
        }
        for quantity, share in zip(("mean", "spread"), shares.T, strict=True)
    }
    return averaged[:-1], averaged[-1], targets - np.einsum("ck,cnk->nk", shares, misses), support


def _sums(basis: np.ndarray, targets: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """One prompt's part of the normal equations of generalised least squares, both sides together."""
    noise = _PROMPT + np.diag(_CELL + _ESSAY / sizes)
    return basis.T @ np.linalg.solve(noise, np.hstack([basis, targets]))
