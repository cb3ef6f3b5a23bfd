"""Fine-tuning a whole encoder on all traits at once."""

import copy
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import get_linear_schedule_with_warmup

from aesbench import Context, Essays, Task
from aesbench.nn import masked_mse
from aesbench.text import PretrainedEncoder
from aesbench_plugins.transformer import TransformerConfig

WARM_UP_SHARE = 0.1
PREDICTION_ESSAYS = 256
Chunked = Sequence[list[torch.Tensor]]


class Scorer(nn.Module):
    """A sigmoid for each trait on the essay's vector and its log length, which a mean over tokens loses."""

    def __init__(self, encoder: PretrainedEncoder, traits: int) -> None:
        super().__init__()
        self.encoder, self.head = encoder, nn.Linear(encoder.width + 1, traits)

    def forward(self, essays: Chunked) -> torch.Tensor:
        vectors = self.encoder(essays)
        lengths = vectors.new_tensor([[math.log(sum(map(len, chunks)) / 256)] for chunks in essays])
        return self.head(torch.cat([vectors, lengths], dim=1)).float().sigmoid()


class FineTuned:
    """AdamW on the masked multi-trait loss, with the epoch chosen on dev. It uses no target essays."""

    def __init__(self, config: TransformerConfig) -> None:
        self.config = config

    def fit(self, task: Task, context: Context) -> None:
        config, device = self.config, torch.device(context.device)
        torch.manual_seed(context.seed)
        encoder = PretrainedEncoder(config.encoder, config.layer)
        self.scorer = scorer = Scorer(encoder, len(task.traits)).to(device)
        train, dev = encoder.chunks(task.train.texts), encoder.chunks(task.dev.texts)
        scores = torch.tensor(task.train.scores, dtype=torch.float32, device=device)

        optimiser = torch.optim.AdamW(
            [
                {"params": encoder.parameters(), "lr": config.learning_rate},
                {"params": scorer.head.parameters(), "lr": config.head_learning_rate},
            ]
        )
        steps = config.epochs * math.ceil(len(train) / config.batch_size)
        schedule = get_linear_schedule_with_warmup(optimiser, int(WARM_UP_SHARE * steps), steps)

        best_score, best_weights = -math.inf, scorer.state_dict()
        for epoch in range(config.epochs):
            scorer.train()
            batches = torch.randperm(len(train)).split(config.batch_size)
            for rows in context.progress(batches, epoch / config.epochs, (epoch + 1) / config.epochs):
                with torch.autocast(device.type, torch.bfloat16, enabled=config.mixed_precision):
                    predictions = scorer([train[row] for row in rows.tolist()])
                optimiser.zero_grad()
                masked_mse(predictions, scores[rows]).backward()
                nn.utils.clip_grad_norm_(scorer.parameters(), 1.0)
                optimiser.step()
                schedule.step()
            if dev and (score := context.dev_score(_evaluate(scorer, dev))) > best_score:
                best_score, best_weights = score, copy.deepcopy(scorer.state_dict())
        scorer.load_state_dict(best_weights)

    def predict(self, essays: Essays) -> np.ndarray:
        return _evaluate(self.scorer, self.scorer.encoder.chunks(essays.texts))

    def embed(self, essays: Essays) -> np.ndarray:
        return _evaluate(self.scorer.encoder, self.scorer.encoder.chunks(essays.texts))

    def save(self, folder: Path) -> None:
        self.scorer.encoder.save(Path(folder, "encoder"))
        save_file(self.scorer.head.state_dict(), Path(folder, "head.safetensors"))

    def load(self, folder: Path) -> None:
        head = load_file(Path(folder, "head.safetensors"))
        self.scorer = Scorer(PretrainedEncoder(Path(folder, "encoder")), len(head["bias"]))
        self.scorer.head.load_state_dict(head)


@torch.inference_mode()
def _evaluate(network: nn.Module, essays: Chunked) -> np.ndarray:
    """The network's outputs without dropout and in full precision."""
    network.eval()
    starts = range(0, len(essays), PREDICTION_ESSAYS)
    return torch.cat([network(essays[start : start + PREDICTION_ESSAYS]) for start in starts]).cpu().numpy()
