"""The padded baselines: the same networks on stock torch layers, with every essay padded to the longest."""

import numpy as np
import torch
from torch import nn

FEATURES, WIDTH = 86, 100


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.keys, self.query = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 1, bias=False)

    def forward(self, values):
        return (self.query(self.keys(values).tanh()).softmax(dim=1) * values).sum(dim=1)


class ProtactTrait(nn.Module):
    """One trait's layers in ProTACT. The baseline is spared the prompt's encoder, which changes no score."""

    def __init__(self):
        super().__init__()
        self.among_sentences, self.from_prompt = (
            nn.MultiheadAttention(WIDTH, 2, batch_first=True) for _ in range(2)
        )
        self.first, self.second = (nn.LSTM(WIDTH, WIDTH, batch_first=True) for _ in range(2))
        self.pool = Attention()

    def forward(self, sentences):
        sentences = self.among_sentences(sentences, sentences, sentences, need_weights=False)[0]
        essay = self.pool(self.first(sentences)[0])[:, None]
        return self.second(self.from_prompt(essay, essay, essay, need_weights=False)[0])[0][:, 0]


class Padded(nn.Module):
    """``shape`` is single (Hi att, PAES), multi (PLAES, PMAES), private (CTS), protact or flat (AES aug)."""

    def __init__(self, shape, vocabulary, traits, dropout, features):
        super().__init__()
        self.shape, self.features = shape, (FEATURES + (shape == "protact")) * features
        self.attends = shape in ("private", "protact")
        self.embedding = nn.Sequential(nn.Embedding(vocabulary, 50, padding_idx=0), nn.Dropout(dropout))
        self.convolution, self.over_tokens = nn.Conv1d(50, WIDTH, 5), Attention()
        copies = {"private": traits, "protact": 0}.get(shape, 1)
        self.protact = nn.ModuleList(ProtactTrait() for _ in range(traits * (shape == "protact")))
        self.lstms = nn.ModuleList(nn.LSTM(WIDTH, WIDTH, batch_first=True) for _ in range(copies))
        self.over_sentences = nn.ModuleList(Attention() for _ in range(copies))
        self.trait_layers = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(traits * (shape == "multi")))
        width = (WIDTH + self.features) * (2 if self.attends else 1)
        self.outputs = nn.ModuleList(nn.Linear(width, 1) for _ in range(traits))

    def forward(self, tokens, features):
        windows = self.convolution(self.embedding(tokens.flatten(0, -2)).mT).mT
        if self.shape == "flat":
            essays = [self.lstms[0](windows)[0].mean(dim=1)] * len(self.outputs)
        else:
            sentences = self.over_tokens(windows).view(*tokens.shape[:2], WIDTH)
            essays = [
                pool(lstm(sentences)[0]) for lstm, pool in zip(self.lstms, self.over_sentences, strict=True)
            ] or [trait(sentences) for trait in self.protact]
        if self.shape == "multi":
            essays = [layer(essays[0]).relu() for layer in self.trait_layers]
        u = torch.stack([torch.cat([essay, features[:, : self.features]], dim=1) for essay in essays], dim=1)
        if self.attends:
            others = (u @ u.mT - 1e9 * torch.eye(u.shape[1], device=u.device)).softmax(dim=2)
            u = torch.cat([u, others @ u], dim=2)
        return torch.cat([output(u[:, k]) for k, output in enumerate(self.outputs)], dim=1).sigmoid()


def pad_essays(data, rows, flat):
    """The tokens of some ``EssayTensors``, padded to the most sentences or tokens of any essay."""
    tokens, sentences, essays = (
        tensor.cpu().numpy() for tensor in (data.tokens, data.sentences, data.essays)
    )
    shape = (data.sizes[:, 1].max(),) if flat else (data.sizes[:, 0].max(), 50)
    padded = np.zeros((len(rows), *shape), np.int64)
    for essay, (first, last) in zip(padded, essays[rows], strict=True):
        spans = sentences[first:last]
        pieces = [(essay, spans[0, 0], spans[-1, 1])] if flat else zip(essay, *spans.T, strict=False)
        for row, start, stop in pieces:
            row[: stop - start] = tokens[start:stop]
    return torch.tensor(padded, device=data.device)
