"""Mask-and-Infill (Wu et al., 2019): BERT, fine-tuned to fill masks in a given sentiment.

The sentiment is the input's first word. Only the top layers learn, which a CPU can afford.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.text import pretrained
from genpapers.text.batches import Sentences, map_batches, pad
from genpapers.text.special import PAD

TUNED_LAYERS = 2
CONDITIONS = ("negative", "positive")
_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


class WordPieces:
    """A published BERT's tokenizer or, with no name, a new one that has each of these words."""

    def __init__(self, name: str | None, words: Sequence[str]) -> None:
        import tokenizers  # not at the top: only this baseline needs it

        self.tokenizer: Any
        if name is None:
            names = dict.fromkeys([*_SPECIAL, *CONDITIONS, *words])
            ids = {word: id_ for id_, word in enumerate(names)}
            self.tokenizer = tokenizers.Tokenizer(
                tokenizers.models.WordPiece(ids, unk_token="[UNK]")
            )
        else:
            file = pretrained.locate(name) / "tokenizer.json"
            self.tokenizer = tokenizers.Tokenizer.from_file(str(file))

    def encode(
        self, words: Sequence[str], hidden: Sequence[bool], label: int
    ) -> tuple[list[int], list[int]]:
        """Return the input's pieces, with those of the hidden words masked, and the true pieces."""
        start, end, mask = map(self.tokenizer.token_to_id, ("[CLS]", "[SEP]", "[MASK]"))
        true = [start, *self.pieces(CONDITIONS[label]), end]
        inputs = list(true)
        for word, gone in zip(words, hidden, strict=True):
            pieces = self.pieces(word)
            true += pieces
            inputs += [mask] * len(pieces) if gone else pieces
        return [*inputs, end], [*true, end]

    def pieces(self, word: str) -> list[int]:
        """Return the ids of one word."""
        return self.tokenizer.encode(word, add_special_tokens=False).ids


class ConditionalBert(nn.Module):
    """A published BERT or, with no name, a tiny new one over these words."""

    HIDDEN = ()  # Muon's steps are too large for weights that are already good

    def __init__(self, name: str | None, words: Sequence[str]) -> None:
        super().__init__()
        import transformers  # not at the top: only this baseline needs it

        self.bert: Any
        self.word_pieces = WordPieces(name, words)
        self.tokenizer = self.word_pieces.tokenizer
        if name is None:
            sizes: dict[str, Any] = {"dim": 32, "hidden_dim": 64, "n_layers": 2, "n_heads": 2}
            config = transformers.DistilBertConfig(
                vocab_size=self.tokenizer.get_vocab_size(), tie_word_embeddings=False, **sizes
            )
            self.bert = transformers.DistilBertForMaskedLM(config)
            return
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        folder = pretrained.locate(name)
        self.bert = transformers.AutoModelForMaskedLM.from_pretrained(folder).requires_grad_(False)
        layers = next(m for m in self.bert.modules() if isinstance(m, nn.ModuleList))
        layers[-TUNED_LAYERS:].requires_grad_()

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the logits at the masks of (batch, time), as (masks, vocabulary)."""
        masks = inputs == self.tokenizer.token_to_id("[MASK]")
        # The last layer is as wide as the vocabulary, so it gets the masks' states alone.
        head = self.bert.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, states: states[0][masks]):
            return self.bert(inputs, attention_mask=inputs != PAD).logits.float()

    def loss(self, inputs: Tensor, true: Tensor) -> dict[str, Tensor]:
        """Return the nats per masked piece."""
        masks = inputs == self.tokenizer.token_to_id("[MASK]")
        return {"loss": F.cross_entropy(self(inputs), true[masks])}

    @torch.inference_mode()
    def fill(
        self,
        sentences: Sequence[Sequence[str]],
        masks: Sequence[Sequence[bool]],
        labels: Sequence[int],
    ) -> list[list[str]]:
        """Fill all of a sentence's masks at once, with as many pieces as were hidden."""
        cases = zip(sentences, masks, labels, strict=True)
        inputs = [self.word_pieces.encode(*case)[0] for case in cases]
        mask, device = self.tokenizer.token_to_id("[MASK]"), next(self.parameters()).device

        def guess_rows(rows: list[int]) -> Sentences:
            batch = pad([inputs[row] for row in rows]).to(device)
            guesses = self(batch).argmax(-1).split((batch == mask).sum(1).tolist())
            return [row.tolist() for row in guesses]

        outputs = []
        guessed = map_batches(guess_rows, list(map(len, inputs)), 2048)
        for words, hidden, guesses in zip(sentences, masks, guessed, strict=True):
            pieces = map(self.tokenizer.id_to_token, guesses)
            filled = [
                " ".join(next(pieces) for _ in self.word_pieces.pieces(word)) if gone else word
                for word, gone in zip(words, hidden, strict=True)
            ]
            outputs.append(" ".join(filled).replace(" ##", "").removeprefix("##").split())
        return outputs
