"""Ridge regression of within-prompt z-scores, from sums that make leaving a prompt out cheap.

With W the covariance of the design within prompts, B that of the prompts' means, and m the design's
covariance with the z-scores, the weights are

    w = (W + between * (B + 3 diag B) + diag(penalties))^-1 m,

scaled so that the predictions have variance 1 within the source prompts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from aesbench import ScoredEssays

_MAX_FOLDS = 8
_DIAGONAL = 3  # A few prompts show few of the ways in which prompts differ, so B gets a heavier diagonal.


@dataclass(frozen=True)
class Ranker:
    """A linear map to z-scores, a column for each trait."""

    weights: np.ndarray
    offset: np.ndarray

    def __call__(self, design: np.ndarray) -> np.ndarray:
        return design @ self.weights - self.offset


class Regression:
    """One design and its scores. ``fit`` solves for any penalties, on all of it or without one fold.

    Attributes:
        prompts: The row numbers of each prompt.
        fold: Each row's fold: its prompt, or beyond eight prompts a group of them. With one prompt the dev
            essays are the only fold, and the others have -1.
        held_out_rows: For each fold, all the rows of its prompts.
    """

    def __init__(self, design: np.ndarray, source: ScoredEssays, is_dev: np.ndarray) -> None:
        self.design, self.prompts = design, [rows for _, rows in source.by_prompt()]
        self.fold = np.where(is_dev, 0, -1)
        centred, z = design.copy(), np.zeros(source.scores.shape)
        for number, rows in enumerate(self.prompts):
            centred[rows] -= design[rows].mean(axis=0)
            scores = np.ma.masked_invalid(source.scores[rows])
            z[rows] = (scores.anom(axis=0) / np.maximum(scores.std(axis=0), 1e-6)).filled(0)
            if len(self.prompts) > 1:
                self.fold[rows] = number % _MAX_FOLDS
        # Every essay teaches what the traits share. A trait's own essays teach how it differs from that.
        shared = z.sum(axis=1, keepdims=True) / source.mask.sum(axis=1, keepdims=True)
        targets = np.hstack([shared, (z - shared) * source.mask])

        self._sums = {}
        for fold in np.unique(self.fold):
            x, rows = centred[self.fold == fold], self.fold == fold
            self._sums[fold] = (len(x), source.mask[rows].sum(axis=0), x.T @ x, x.T @ targets[rows])
        self._means = np.array([design[rows].mean(axis=0) for rows in self.prompts])
        self.held_out_rows = [
            np.concatenate([rows for rows in self.prompts if (self.fold[rows] == fold).any()])
            for fold in range(self.fold.max() + 1)
        ]

    def fit(
        self, penalties: np.ndarray, between: float, own: Sequence[float], without: int | None = None
    ) -> list[Ranker]:
        """A ranker for each of ``own``, the weight of a trait's difference from what the traits share.

        ``between`` penalises differences between the prompts' mean predictions: at 0 only differences within
        a prompt count, and at 1 those between prompts count as they do among pooled essays.
        """
        kept = [sums for fold, sums in self._sums.items() if fold != without]
        n, scored, within, moments = (sum(parts) for parts in zip(*kept, strict=True))
        shares = np.array([np.sum(self.fold[rows] != without) for rows in self.prompts]) / n
        centre = shares @ self._means
        apart = (self._means - centre) * np.sqrt(shares)[:, None]
        across = apart.T @ apart + _DIAGONAL * np.diag(np.sum(apart**2, axis=0))
        solved = cho_solve(cho_factor(within / n + between * across + np.diag(penalties)), moments / n)
        rankers = []
        for weight in own:
            weights = solved[:, :1] + weight * solved[:, 1:] * n / np.maximum(scored, 1)
            weights /= np.sqrt(np.maximum(np.sum(weights * (within @ weights), axis=0) / n, 1e-12))
            rankers.append(Ranker(np.ascontiguousarray(weights), centre @ weights))
        return rankers

    def held_out(
        self, penalties: np.ndarray, between: float, own: Sequence[float], common_origin: bool = False
    ) -> np.ndarray:
        """For each of ``own``, every essay's z-scores from the fit without its prompt's fold.

        Zero is the mean of the essays that the fit saw, or with ``common_origin`` that of all essays.
        """
        found = np.zeros((len(own), len(self.design), len(self._sums[self.fold[0]][1])))
        origin = np.average(self._means, axis=0, weights=list(map(len, self.prompts)))
        for fold, rows in enumerate(self.held_out_rows):
            design = self.design[rows]
            for number, ranker in enumerate(self.fit(penalties, between, own, fold)):
                found[number, rows] = ranker(design) - (ranker(origin) if common_origin else 0)
        return found
