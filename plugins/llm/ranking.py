"""Turning judgements of pairs into a strength for each essay.

Both methods take P(a beats b) = sigmoid(strength of a - strength of b), and minimise the cross-entropy with
``wins``, which is 1 where a pair's first essay won, 0 where it lost and 0.5 for a tie.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

PRIOR_SD = 2.0
HIDDEN_UNITS, DROPOUT, EPOCHS, BATCH_PAIRS = 256, 0.3, 100, 256
LEARNING_RATE, WEIGHT_DECAY = 0.001, 0.01


def bradley_terry(essays: int, pairs: np.ndarray, wins: np.ndarray) -> np.ndarray:
    """A free strength for each essay. A normal prior keeps that of an unbeaten essay finite."""
    first, second = pairs.T

    def loss_and_gradient(strengths: np.ndarray) -> tuple[float, np.ndarray]:
        gaps = strengths[first] - strengths[second]
        loss = np.sum(np.logaddexp(0, gaps) - wins * gaps) + np.sum(strengths**2) / (2 * PRIOR_SD**2)
        errors = expit(gaps) - wins
        gradient = np.bincount(first, errors, essays) - np.bincount(second, errors, essays)
        return loss, gradient + strengths / PRIOR_SD**2

    return minimize(loss_and_gradient, np.zeros(essays), jac=True, method="L-BFGS-B", tol=1e-12).x


def ranknet(vectors: np.ndarray, pairs: np.ndarray, wins: np.ndarray, seed: int) -> np.ndarray:
    """The strength is a small network's output for the essay's vector, so similar essays share evidence."""
    import torch
    from sklearn.preprocessing import scale
    from torch import nn

    inputs = torch.tensor(scale(vectors.astype(float)), dtype=torch.float32)
    rows, targets = torch.tensor(pairs), torch.tensor(wins, dtype=torch.float32)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = nn.Sequential(
            nn.Linear(inputs.shape[1], HIDDEN_UNITS),
            nn.ReLU(),
            nn.Dropout(DROPOUT),
            nn.Linear(HIDDEN_UNITS, 1),
        )
        optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
        for _ in range(EPOCHS):
            for batch in torch.randperm(len(rows)).split(BATCH_PAIRS):
                first, second = network(inputs[rows[batch]]).squeeze(2).T
                optimiser.zero_grad()
                nn.functional.binary_cross_entropy_with_logits(first - second, targets[batch]).backward()
                optimiser.step()
    return network.eval()(inputs).detach().double().numpy().ravel()
