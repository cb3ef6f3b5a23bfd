"""Ridge regression on a frozen encoder's cached essay vectors."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from aesbench import AesbenchError, Context, Essays, EstimatorModel, Task
from aesbench.text import embed, vectors_fingerprint
from aesbench_plugins.transformer import TransformerConfig

ALPHAS = (1, 10, 100, 1000, 10_000)
LENGTH_WEIGHT = 100  # Stretching a column frees it from the penalty.


class Frozen(EstimatorModel):
    """The head reads the essay's vector and its log word count, which a mean over tokens loses."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(*map(Ridge, ALPHAS))
        self.config, self.encoder, self.device = config, config.encoder, "cpu"

    def embed(self, essays: Essays) -> np.ndarray:
        return embed(essays.texts, self.encoder, self.device, layer=self.config.layer, int8=self.config.int8)

    def features(self, essays: Essays) -> np.ndarray:
        return np.column_stack([self.embed(essays), np.log1p([len(text.split()) for text in essays.texts])])

    def scaled(self, essays: Essays) -> np.ndarray:
        inputs = super().scaled(essays)
        inputs[:, -1] *= LENGTH_WEIGHT
        return inputs

    def prepare(self, essays: Essays) -> None:
        """Embed with every core. With a GPU, that is left to the first run, which knows its device."""
        import torch

        if not torch.cuda.is_available():
            self.embed(essays)

    def fit(self, task: Task, context: Context) -> None:
        self.device = context.device
        super().fit(task, context)

    def save(self, folder: Path) -> None:
        super().save(folder)
        Path(folder, "encoder.txt").write_text(vectors_fingerprint(self.encoder), "utf-8")

    def load(self, folder: Path) -> None:
        # Release 0.1 saved a hub encoder's name without its revision.
        if Path(folder, "encoder.txt").read_text("utf-8") not in (
            self.encoder,
            vectors_fingerprint(self.encoder),
        ):
            raise AesbenchError(f"The encoder '{self.encoder}' has changed since this model was trained.")
        super().load(folder)
