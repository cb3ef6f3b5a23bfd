"""Essays as tensors that stay on the device, and packed batches cut from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad


class EssayTensors:
    """A set of essays on a device.

    Attributes:
        tokens: Every essay's token ids, end to end, and then one padding token.
        sentences: Each sentence's first token and the one after its last, and then one empty sentence.
        essays: The same for each essay's sentences.
        scores: Normalised, NaN where absent.
        words: The encoder gives each token a vector, as it must for words. Otherwise it folds the tags.
        sizes: On the host, each essay's number of sentences and, for ``words``, of tokens.
    """

    def __init__(
        self,
        tokens: np.ndarray,
        sentence_offsets: np.ndarray,
        essay_offsets: np.ndarray,
        features: np.ndarray,
        scores: np.ndarray,
        *,
        words: bool = False,
        device: str = "cpu",
    ) -> None:
        def spans(offsets: np.ndarray) -> Tensor:
            return torch.tensor(
                np.stack([offsets[:-1], offsets[1:]], axis=1), dtype=torch.int64, device=device
            )

        self.tokens = torch.tensor(np.pad(tokens.astype(np.int32), (0, 1)), device=device)
        self.sentences = spans(np.append(sentence_offsets, len(tokens)))
        self.essays = spans(essay_offsets)
        self.features = torch.tensor(features, dtype=torch.float32, device=device)
        self.scores = torch.tensor(scores, dtype=torch.float32, device=device)
        self.device, self.words = self.tokens.device, words
        self.longest_sentence = int(np.diff(sentence_offsets).max(initial=1))
        self.sizes = np.stack(
            [np.diff(essay_offsets), np.diff(sentence_offsets[essay_offsets]) * words], axis=1
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def batch(self, rows: np.ndarray) -> "Batch":
        """The essays at these row numbers."""
        return Batch(self, torch.tensor(rows, device=self.device), *self.sizes[rows].sum(axis=0).tolist())


@dataclass(frozen=True)
class Batch:
    """Some essays, packed without padding between them.

    ``sentence_room`` and ``token_room`` may exceed what the essays need, so that batches can share their
    shapes. The spare rows come last and belong to no essay.
    """

    data: EssayTensors
    rows: Tensor
    sentence_room: int
    token_room: int

    @cached_property
    def features(self) -> Tensor:
        return self.data.features.index_select(0, self.rows)

    @cached_property
    def scores(self) -> Tensor:
        return self.data.scores.index_select(0, self.rows)

    def padded(self, by_sentence: bool = False) -> Tensor:
        """The token ids padded with 0, for stock layers: (essays, tokens), or (essays, sentences, tokens)."""
        data, spans = self.data, self.data.essays[self.rows]
        if by_sentence:
            spans = data.sentences[_padded_places(spans, len(data.sentences) - 1)]
        else:
            spans = torch.stack([data.sentences[spans[:, 0], 0], data.sentences[spans[:, 1] - 1, 1]], dim=1)
        return data.tokens[_padded_places(spans, len(data.tokens) - 1)].long()

    @cached_property
    def sentences(self) -> tuple[Tensor, Tensor]:
        """Each sentence's span in ``data.tokens``, and the offsets of each essay's sentences."""
        essays, sentences = self.data.essays.index_select(0, self.rows), self.data.sentences
        places, offsets, _ = _unroll(essays, self.sentence_room, len(sentences) - 1)
        return sentences.index_select(0, places), offsets

    @cached_property
    def tokens(self) -> tuple[Tensor, Tensor, Tensor]:
        """The token ids, the offsets of each sentence's tokens, and each token's sentence."""
        places, offsets, owner = _unroll(self.sentences[0], self.token_room, len(self.data.tokens) - 1)
        return self.data.tokens.index_select(0, places), offsets, owner


def _padded_places(spans: Tensor, spare: int) -> Tensor:
    """The positions that each (start, stop) span covers, filled up to the longest with ``spare``."""
    starts, stops = spans.unsqueeze(-1).unbind(-2)
    places = starts + torch.arange(int((stops - starts).max()), device=spans.device)
    return places.where(places < stops, spare)


def _unroll(spans: Tensor, room: int, spare: int) -> tuple[Tensor, Tensor, Tensor]:
    """Lay (start, stop) spans end to end.

    Returns the positions that they cover, filled up to ``room`` with ``spare``; the offset at which each span
    begins among those; and for each position, the number of its span.
    """
    starts, stops = spans.unbind(1)
    offsets = pad((stops - starts).cumsum(0), (1, 0))
    packed = torch.arange(max(room, 1), device=spans.device)
    owner = torch.searchsorted(offsets[1:], packed, right=True)
    shifts = pad(stops - offsets[1:], (0, 1), value=spare)
    return (packed + shifts.index_select(0, owner)).clamp_(max=spare), offsets, owner
