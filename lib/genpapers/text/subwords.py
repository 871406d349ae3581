"""Byte-pair encoding, by SentencePiece."""

import io
import unicodedata
from collections.abc import Iterable, Sequence

import sentencepiece

from genpapers.errors import UserError
from genpapers.text import special

MOST_SENTENCES = 1_000_000  # of a larger corpus, a vocabulary is learnt from a seeded sample


def normalise(text: str) -> str:
    """Compose accents, and turn each run of white space into one plain space."""
    return " ".join(unicodedata.normalize("NFC", text).split())


class Subwords:
    """A cased subword vocabulary. An unseen character is spelt in bytes, so nothing is unknown."""

    def __init__(self, serialised: bytes) -> None:
        self.serialised = serialised
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=serialised)

    @classmethod
    def learn(
        cls, sentences: Iterable[str], size: int, whole_words: Sequence[str] = ()
    ) -> "Subwords":
        """Learn at most `size` pieces, counting the special tokens, 256 bytes and `whole_words`."""
        serialised = io.BytesIO()
        sentencepiece.set_random_generator_seed(0)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=map(normalise, sentences),
            model_writer=serialised,
            input_sentence_size=MOST_SENTENCES,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,
            normalization_rule_name="identity",
            pad_id=special.PAD,
            unk_id=special.UNK,
            bos_id=special.BOS,
            eos_id=special.EOS,
            control_symbols=list(special.NAMES[special.MASK :]),
            user_defined_symbols=[f"▁{word}" for word in whole_words],
            minloglevel=2,
        )
        return cls(serialised.getvalue())

    def __len__(self) -> int:
        return len(self._processor)

    @property
    def names(self) -> list[str]:
        """Return every piece, in the order of the ids."""
        return self.pieces(range(len(self)))

    def encode(self, sentences: Iterable[str]) -> list[list[int]]:
        """Return the token ids of each sentence."""
        if isinstance(sentences, str):
            raise UserError("encode takes a list of texts. Put a single one in brackets.")
        return self._processor.encode([normalise(sentence) for sentence in sentences])

    def decode(self, sentences: Iterable[Sequence[int]]) -> list[str]:
        """Return one line of text for each sequence of ids."""
        return [normalise(self._processor.decode(list(ids))) for ids in sentences]

    def pieces(self, ids: Iterable[int]) -> list[str]:
        """Return the tokens for display. A piece that begins a word begins with "▁"."""
        return [self._processor.id_to_piece(token) for token in ids]
