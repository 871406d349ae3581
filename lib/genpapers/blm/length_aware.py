"""L-BLM, for gaps whose length is known."""

import torch
from torch import Tensor, nn

from genpapers.blm.canvas import collapse, hidden_beside, random_run
from genpapers.blm.letters import LetterReader
from genpapers.blm.model import BLM, Choose
from genpapers.models.embedding import TiedEmbedding
from genpapers.models.transformer import Size, padding_mask
from genpapers.text.special import PAD

TRAINING_GAPS = 5


class LengthBLM(BLM):
    """A blank says its length k, and an action says how many tokens l remain on the word's left.

    With the lengths known, the bound is best when each hidden letter is equally likely to be next.
    So we fix p(b) in proportion to k and p(l | b) = 1 / k, and learn p(w | b, l). The paper learns
    the same joint distribution as p(b) p(w | b) p(l | b, w), which takes far longer.
    """

    HIDDEN = ("blocks", "split", "lstm", "join")

    def __init__(self, vocabulary: int, size: Size, longest: int) -> None:
        super().__init__(vocabulary, size)
        del self.location
        self.longest, width = longest, size.width
        self.reader = LetterReader(vocabulary, width)
        # These embed k, l and k - 1 - l. A blank may hide the whole text.
        self.lengths, self.lefts, self.rights = (
            TiedEmbedding(longest + 1, width) for _ in range(3)
        )
        self.split = nn.Sequential(
            nn.Linear(3 * width, 4 * width),
            nn.ReLU(),
            nn.Linear(4 * width, width),
            nn.LayerNorm(width),
        )

    def encode_and_spell(
        self, canvas: Tensor, outputs_at: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the states of a canvas, and the first layer's loss at spelling it."""
        inputs = self.embed(canvas) + self.lengths((-canvas).clamp_min(0))
        inputs, spelling = self.reader(canvas, inputs)
        return self.encoder(inputs, padding_mask(canvas != PAD, inputs.dtype), outputs_at), spelling

    def encode(self, canvas: Tensor, outputs_at: Tensor | None = None) -> Tensor:
        return self.encode_and_spell(canvas, outputs_at)[0]

    def loss(self, tokens: Tensor) -> dict[str, Tensor]:
        """Return the mean action loss on texts with a few gaps, which are partly restored."""
        gaps = torch.stack([random_run(tokens) for _ in range(TRAINING_GAPS)]).any(0)
        restored = 0.6 * torch.rand(len(tokens), 1, device=tokens.device) ** 2
        hidden = gaps & (torch.rand(tokens.shape, device=tokens.device) >= restored)
        canvas, covered_by = collapse(tokens, hidden)
        states, spelling = self.encode_and_spell(canvas)
        left, right = (side[hidden] for side in hidden_beside(hidden))
        blanks = states[hidden.nonzero()[:, 0], covered_by[hidden]]  # of each hidden letter
        joint = self.letter_log_probs(blanks, left, right)
        action = joint.gather(1, tokens[hidden][:, None]).sum() / hidden.sum().clamp_min(1)
        return {"loss": spelling - action}

    def location_log_probs(self, canvas: Tensor, states: Tensor) -> Tensor:
        return (-canvas).clamp_min(0).log().nan_to_num().log_softmax(-1)

    def writing(
        self, states: Tensor, blanks: Tensor, words: Tensor, left: Tensor, right: Tensor
    ) -> Tensor:
        return self.letter_log_probs(states[blanks], left, right).gather(1, words[:, None])[:, 0]

    def options(
        self, states: Tensor, sizes: Tensor, spare: Tensor, choose: Choose
    ) -> tuple[Tensor, Tensor]:
        inside = torch.arange(int(sizes.max()), device=sizes.device) < sizes[:, None]
        blanks, left = inside.nonzero(as_tuple=True)
        joint = states.new_full((*inside.shape, len(self.embedding.weight)), -torch.inf)
        joint[inside] = self.letter_log_probs(states[blanks], left, sizes[blanks] - 1 - left)
        _, words = choose(joint.logsumexp(1))
        return words, joint.mT.gather(1, words[..., None].expand(-1, -1, inside.size(1)))

    def sides(self, split: int, size: int) -> tuple[int, int]:
        return split, size - 1 - split

    def letter_log_probs(self, states: Tensor, left: Tensor, right: Tensor) -> Tensor:
        r"""Score every letter w, at a position with l hidden letters to its left, of a blank's k.

        .. math:: p(w, l \mid b) = \frac{1}{k}
                  \mathrm{softmax}_w(W \, \mathrm{MLP}(z_b, l, k - 1 - l))
        """
        features = torch.cat([states, self.lefts(left), self.rights(right)], dim=-1)
        words = self.embedding.logits(self.split(features)).float().log_softmax(-1)
        return words - (left + 1 + right)[:, None].log()
