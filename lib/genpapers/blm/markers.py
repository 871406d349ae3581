"""Finding the words that carry a sentence's sentiment."""

from collections import Counter
from collections.abc import Sequence

import torch

from genpapers.blm.classifiers import BATCH_TOKENS, Attentive
from genpapers.metrics.diversity import ngrams
from genpapers.text.batches import Sentences, map_batches, pad

LONGEST_MARKER = 4
SALIENCE = 15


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
