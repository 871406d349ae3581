"""Infilling as translation: from a canvas into the whole text, or into its fillers alone."""

from torch import Tensor

from genpapers.blm.canvas import collapse, hide_at_random
from genpapers.models.transformer import Size
from genpapers.models.translator import Translator
from genpapers.text.special import BLANK, EOS, PAD, UNK


class Seq2seq(Translator):
    """Writes the `whole` text, or else the fillers with a BLANK for each run of given words."""

    def __init__(self, vocabulary: int, size: Size, whole: bool) -> None:
        super().__init__(vocabulary, size, emits=(EOS, UNK if whole else BLANK))
        self.whole = whole

    def infilling_loss(self, tokens: Tensor) -> Tensor:
        """Return the loss under new masks, which are drawn as BLM's are."""
        hidden = hide_at_random(tokens)
        target = tokens if self.whole else _blanked(tokens, ~hidden & (tokens != PAD))
        return self.loss(_blanked(tokens, hidden), target)


def _blanked(tokens: Tensor, hidden: Tensor) -> Tensor:
    canvas, _ = collapse(tokens, hidden)
    return canvas.masked_fill(canvas < 0, BLANK)
