"""Essay encoders. No padding is computed on, so an essay's vector never depends on its batch."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from aesbench.nn.batches import Batch
from aesbench.nn.layers import AttentionPooling, Lstm
from aesbench.nn.ops import ops_for
from aesbench.nn.randomness import Randomness
from aesbench.nn.settings import MAX_KERNEL_SIZE, NeuralSettings

_VECTOR = 16


class _Encoder(nn.Module):
    """Embeddings, a convolution without activation, and an LSTM.

    The convolution has a window at every token, filled up with zeros at the end of a sequence.
    """

    def __init__(
        self, random: Randomness, settings: NeuralSettings, vocabulary: int, copies: int = 1
    ) -> None:
        super().__init__()
        size, width, filters = settings.kernel_size, settings.embedding_size, settings.filters
        self.random, self.settings = random, settings
        self.embedding = random.embedding(vocabulary, width)
        self.kernel = random.weight(size * width, size * filters, size, width, filters)
        self.bias = random.bias(size * width, filters)
        self.lstm = Lstm(random, filters, settings.lstm_units, copies)

    def dropout(self, values: Tensor) -> Tensor:
        rate = self.settings.dropout
        return self.random.dropout(values, rate) if self.training and rate else values

    def convolve(self, tokens: Tensor, owner: Tensor) -> Tensor:
        """The convolution at each token. ``owner`` numbers each token's sequence, which a window stays in."""
        size, width, _ = self.kernel.shape
        vectors = pad(self.dropout(self.embedding.index_select(0, tokens)), (0, 0, 0, 1))
        inside = pad(owner, (0, size - 1), value=-1).unfold(0, size, 1) == owner[:, None]
        places = torch.arange(len(tokens) + size - 1, device=tokens.device).unfold(0, size, 1)
        places = places.where(inside, len(tokens))  # Outside its sequence, a window reads the row of zeros.
        windows = vectors.index_select(0, places.flatten()).view(1, -1, size * width)
        kernel, bias = self.kernel.view(1, size * width, -1), self.bias.view(1, 1, -1)
        return ops_for(tokens.device).affine(windows, kernel, bias)


class HierarchicalEncoder(_Encoder):
    """Convolution and attention over each sentence's tokens, then an LSTM and attention over the sentences.

    The result has the shape (copies, essays, lstm_units). Copies share the sentence level. Dropout acts on
    the embeddings of words, and by default on the sentence vectors of tags.
    """

    def __init__(
        self, random: Randomness, settings: NeuralSettings, vocabulary: int, copies: int = 1
    ) -> None:
        super().__init__(random, settings, vocabulary, copies)
        self.over_tokens = AttentionPooling(random, settings.filters, settings.attention_bias)
        self.over_sentences = AttentionPooling(random, settings.lstm_units, settings.attention_bias, copies)
        self.real: Tensor
        self.first: Tensor
        self.register_buffer("real", torch.arange(vocabulary)[:, None].sign().float(), persistent=False)
        self.register_buffer("first", torch.eye(settings.kernel_size)[0].view(-1, 1, 1), persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        return self.essay_vectors(self.sentence_vectors(batch), batch)

    def sentence_vectors(self, batch: Batch) -> Tensor:
        """The sentences of all the batch's essays, end to end: (1, sentences, filters)."""
        if not batch.data.words:
            return self.dropout(self._folded_sentences(batch))
        tokens, token_offsets, owner = batch.tokens
        sentences = self.over_tokens(self.convolve(tokens, owner), token_offsets)
        return self.dropout(sentences) if self.settings.dropout_on == "both" else sentences

    def essay_vectors(self, sentences: Tensor, batch: Batch) -> Tensor:
        """The essay level, on sentence vectors that the copies share or that are each copy's own."""
        _, offsets = batch.sentences
        return self.over_sentences(self.lstm(sentences, offsets), offsets)

    def _folded_sentences(self, batch: Batch) -> Tensor:
        """The sentence vectors of tags, without a vector for each token.

        Embedding, convolution and attention projection are all linear and there are few tags, so they fold
        into one small table for each offset in the window, with the biases in the first. A sentence's vector
        is then its attention-weighted histogram of tags times the convolution's table.
        """
        attention, data, (size, _, filters) = self.over_tokens, batch.data, self.kernel.shape
        vectors = (self.embedding * self.real).expand(size, -1, -1)
        values = (self.first * self.bias).baddbmm(vectors, self.kernel)
        keys = values @ attention.weight.squeeze(0)
        if attention.bias is not None:
            keys = keys.addcmul(self.first, attention.bias)
        # Zeros fill the keys up to five offsets and to whole SIMD vectors, and change no logit.
        spare = -filters % _VECTOR
        keys = pad(keys, (0, spare, 0, 0, 0, MAX_KERNEL_SIZE - size)).flatten(0, 1)
        query = pad(attention.query.squeeze(0), (0, spare))
        ops, values = ops_for(data.device), values.view(1, -1, filters)
        counts = ops.histogram(keys, query, data.tokens, batch.sentences[0], data.longest_sentence)[None]
        return ops.affine(counts if size == MAX_KERNEL_SIZE else counts[..., : values.shape[1]], values)


class FlatEncoder(_Encoder):
    """Convolution and an LSTM over all of an essay's words, then their mean: (1, essays, lstm_units)."""

    def forward(self, batch: Batch) -> Tensor:
        tokens, token_offsets, _ = batch.tokens
        offsets = token_offsets[batch.sentences[1]]
        owner = torch.searchsorted(offsets[1:], torch.arange(len(tokens), device=tokens.device), right=True)
        outputs = self.lstm(self.convolve(tokens, owner), offsets)
        sums = outputs.new_zeros(1, len(offsets), outputs.shape[2]).index_add(1, owner, outputs)
        return sums[:, :-1] / offsets.diff().clamp(min=1)[:, None]
