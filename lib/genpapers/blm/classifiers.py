"""Telling a sentence's sentiment, and finding the words that carry it.

Of the two classifiers, one masks and reranks, and the other only ever judges.
"""

from collections import Counter
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.metrics.diversity import ngrams
from genpapers.models.embedding import TiedEmbedding
from genpapers.models.lstm import BidirectionalLSTM
from genpapers.text.batches import Sentences, map_batches, pad
from genpapers.text.special import PAD

BATCH_TOKENS = 8192

LONGEST_MARKER = 4
SALIENCE = 15


class Classifier(nn.Module):
    """Called on (batch, time) tokens, it returns each row's logit of being positive."""

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.embedding = TiedEmbedding(vocabulary, width)

    def loss(self, tokens: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """Return the cross-entropy of the (batch, 1) labels, of which 1 is positive."""
        return {"loss": F.binary_cross_entropy_with_logits(self(tokens), labels[:, 0].float())}

    @torch.inference_mode()
    def logits(self, sentences: Sentences) -> list[float]:
        """Return each sentence's logit of being positive; 0 for an empty one."""

        def classify_rows(rows: list[int]) -> list[list[float]]:
            batch = pad([sentences[row] for row in rows]).to(self.embedding.weight.device)
            return self(batch)[:, None].tolist()

        outputs = map_batches(classify_rows, list(map(len, sentences)), BATCH_TOKENS)
        return [output[0] if output else 0.0 for output in outputs]


class Convolutional(Classifier):
    """The judge: filters over three words, and each filter's largest answer (Kim, 2014)."""

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__(vocabulary, width)
        self.filters = nn.Linear(3 * width, 2 * width)
        self.output = nn.Linear(2 * width, 1)

    def forward(self, tokens: Tensor) -> Tensor:
        """Return the logit of being positive, for each row of (batch, time)."""
        windows = F.pad(tokens, (1, 1), value=PAD).unfold(1, 3, 1)
        answers = self.filters(self.embedding(windows).flatten(2)).relu()
        return self.output((answers * (tokens != PAD)[..., None]).amax(1))[:, 0].float()


class Attentive(Classifier):
    """A bidirectional LSTM, whose attention says which words carry the sentiment."""

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__(vocabulary, width)
        self.lstm = BidirectionalLSTM(width)
        self.attention = nn.Sequential(nn.Linear(3 * width, width), nn.Tanh(), nn.Linear(width, 1))
        self.output = nn.Linear(width, 1)

    def weights(self, tokens: Tensor) -> Tensor:
        """Return the attention over the words of (batch, time)."""
        inputs = self.embedding(tokens)
        features = torch.cat([inputs, self.lstm(inputs, inputs, tokens != PAD)], dim=-1)
        scores = self.attention(features)[..., 0].float()
        return scores.masked_fill(tokens == PAD, -torch.inf).softmax(-1)

    def forward(self, tokens: Tensor) -> Tensor:
        """Return the logit of being positive.

        The attention weighs the words' own vectors. An LSTM's state can carry the sentiment to any
        later word, so attention over states need not rest on the words that should be masked.
        """
        votes = self.output(self.embedding(tokens))[..., 0].float()
        return (self.weights(tokens) * votes).sum(1)


class Markers:
    r"""The n-grams that one sentiment uses far more than the other (Li et al., 2018).

    .. math:: \frac{\text{count in this sentiment} + 1}{\text{count in the other} + 1} > 15
    """

    def __init__(self, sentences: Sentences, labels: Sequence[int]) -> None:
        counts: tuple[Counter, Counter] = Counter(), Counter()
        for sentence, label in zip(sentences, labels, strict=True):
            for n in range(1, LONGEST_MARKER + 1):
                counts[label].update(ngrams(sentence, n))
        self._of = [
            {gram for gram, count in here.items() if count + 1 > SALIENCE * (there[gram] + 1)}
            for here, there in (counts, counts[::-1])
        ]

    def mask(self, sentence: Sequence[int], label: int) -> list[bool]:
        """Say which words lie in a marker of the sentence's own sentiment.

        A marker that holds a shorter one adds nothing: "great" is masked, not "great food".
        """
        hidden = [False] * len(sentence)
        for n in range(1, LONGEST_MARKER + 1):
            shorter = list(hidden)
            for start, gram in enumerate(ngrams(sentence, n)):
                if gram in self._of[label] and not any(shorter[start : start + n]):
                    hidden[start : start + n] = [True] * n
        return hidden


@torch.inference_mode()
def attention_masks(
    classifier: Attentive, sentences: Sentences, marks: Sequence[int]
) -> list[list[bool]]:
    """Hide the words whose attention is above the sentence's mean, and always the top one.

    Idle attention rests on punctuation, so the `marks` are never hidden.
    """

    def mask_rows(rows: list[int]) -> list[list[bool]]:
        batch = [sentences[row] for row in rows]
        tokens = pad(batch).to(classifier.embedding.weight.device)
        weights = classifier.weights(tokens) * ~torch.isin(tokens, tokens.new_tensor(marks))
        pairs = zip(weights.tolist(), map(len, batch), strict=True)
        return [[w > 1 / n or w == max(row) > 0 for w in row[:n]] for row, n in pairs]

    return map_batches(mask_rows, list(map(len, sentences)), BATCH_TOKENS)
