"""Ridge regression on the 86 features."""

import numpy as np
from sklearn.linear_model import Ridge

from aesbench import Essays, EstimatorModel
from aesbench.text import analyse
from aesbench_plugins.baselines import RidgeConfig

ALPHAS = (0.1, 1, 10, 100)


class RidgeModel(EstimatorModel):
    """One ridge regression for each trait, all with the same penalty."""

    def __init__(self, config: RidgeConfig) -> None:
        super().__init__(*(Ridge(alpha) for alpha in (ALPHAS if config.alpha is None else [config.alpha])))
        self.tagger = config.tagger

    def features(self, essays: Essays) -> np.ndarray:
        return analyse(essays.texts, self.tagger).features
